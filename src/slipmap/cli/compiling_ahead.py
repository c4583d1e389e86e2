"""On a first run, idle cores compile the kernels that the command will need later, and leave them in the cache.

Numba compiles one kernel at a time in a process, so this takes further processes. `python -m` runs one of them.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from numba.core.sigutils import normalize_signature

from slipmap.core.compiled import when_compiling
from slipmap.core.tasks import core_count

USUAL_KERNELS = Path(__file__).with_name("usual_kernels.txt")
"""Those of a default map. The command reaches the first ones last, so little is compiled twice."""
_MOST_PROCESSES = 3


@contextmanager
def compiling_ahead(tell: Callable[[], None]) -> Iterator[None]:
    """Within this block, the first kernel that is not in the cache calls `tell`, and starts the processes."""
    processes: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        tell()
        count, silent = min(core_count() - 1, _MOST_PROCESSES), subprocess.DEVNULL
        with suppress(OSError):  # The command compiles whatever they do not.
            for turn in range(count):
                command = [sys.executable, "-P", "-m", __name__, str(turn), str(count)]
                processes.append(subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent))

    try:
        with when_compiling(start):
            yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def usual_kernels(turn: int = 0, count: int = 1) -> Iterator[tuple[Any, Any]]:
    """One in `count` of them, each with its arguments' types."""
    for line in USUAL_KERNELS.read_text().splitlines()[turn::count]:
        module, name, signature = line.split(maxsplit=2)
        yield getattr(import_module(module), name), normalize_signature(signature)[0]


if __name__ == "__main__":
    for kernel, arguments in usual_kernels(*map(int, sys.argv[1:])):
        kernel.compile(arguments)
