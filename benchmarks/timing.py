"""Times whole processes, and prints rows of a table. It imports little, as a child's peak memory includes it."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter


def once(*command, env=None):
    """Seconds and peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, env=env)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def in_turns(commands, repeats=5):
    """Each command's medians. They take turns, so that a slow spell hits all alike. The first turn warms up."""
    runs = [[once(*command) for command in commands] for _ in range(repeats + 1)][1:]
    return [[statistics.median(values) for values in zip(*own)] for own in zip(*runs)]


def shown(measured):
    return f"{measured[0]:.3g} s" + (f", {measured[1]:.0f} MB" if len(measured) > 1 else "")


def row(name, ours, peer_name, peer):
    print(f"| {name} | {shown(ours)} | {peer_name} | {shown(peer)} | {peer[0] / ours[0]:.1f} |", flush=True)


def by_step(*command):
    """Seconds from the start of each step that the command reports to the start of the next, and processor seconds."""
    found, step, since = Counter(), "Starting", time.perf_counter()
    arguments = [*map(str, command), "--progress", "json"]
    child = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    for event in map(json.loads, child.stderr):
        now = time.perf_counter()
        found[step] += now - since
        step, since = event.get("stage", step), now
    _, _, usage = os.wait4(child.pid, 0)
    found[step] += time.perf_counter() - since
    return {**found, "In all": found.total(), "Processor time": usage.ru_utime + usage.ru_stime}
