"""Runs a program, with its progress, its messages and a way to cancel it in Processing's dialog."""

import json
import os
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from typing import IO, Any

from qgis.core import QgsProcessingException, QgsProcessingFeedback

from .command_line import OTHER_SETTINGS
from .environment import process_options

_SECONDS_TO_STOP = 30


def run(command: list[str], feedback: QgsProcessingFeedback, hints: dict[str, str] | None = None) -> str:
    """Gives what slipmap printed. Without `hints` it is another program, whose output goes straight to the log."""
    is_slipmap = hints is not None
    errors: list[dict[str, Any]] = []
    last_lines: list[str] = []
    with tempfile.TemporaryFile() as printed:
        streams = (printed, subprocess.PIPE) if is_slipmap else (subprocess.PIPE, subprocess.STDOUT)
        process = subprocess.Popen(command, stdout=streams[0], stderr=streams[1], **process_options())
        pipe = process.stderr or process.stdout
        reader = threading.Thread(target=_relay, args=(pipe, feedback, hints or {}, errors, last_lines), daemon=True)
        reader.start()
        while reader.is_alive() and not feedback.isCanceled():
            reader.join(0.1)
        if feedback.isCanceled():
            _stop(process, is_slipmap)
        status = process.wait()
        printed.seek(0)
        text = printed.read().decode("utf-8", "replace").strip()
    if text:
        feedback.pushConsoleInfo(text.replace("  ", "\u00a0 "))  # The log would close up a table's spaces.
    if status and feedback.isCanceled():
        raise QgsProcessingException("Cancelled. Any earlier result is as it was.")
    if status:
        words = [_add_hint(error, hints or {}) for error in errors]
        raise QgsProcessingException("\n".join(words or last_lines[-8:]) or f"It stopped with the status {status}.")
    return text


def _add_hint(event: dict[str, Any], hints: dict[str, str]) -> str:
    """Return a diagnostic's message, followed by where its setting is in the dialog."""
    default_hint = hints.get(OTHER_SETTINGS, "") if " --" in event["message"] else ""
    return f"{event['message']} {hints.get(event['setting'], default_hint)}".strip()


def _relay(
    pipe: IO[str],
    feedback: QgsProcessingFeedback,
    hints: dict[str, str],
    errors: list[dict[str, Any]],
    other_lines: list[str],
) -> None:
    stage = None
    with pipe:  # slipmap stops, and clears up, when it finds this closed.
        for line in pipe:
            if feedback.isCanceled():
                return
            event: dict[str, Any] = json.loads(line) if line.startswith('{"event"') else {"event": "other"}
            if event["event"] == "progress":
                if event["stage"] != stage:
                    feedback.setProgressText(stage := event["stage"])
                feedback.setProgress(100 * event["done"] / max(event["total"], 1))
            elif event["event"] == "error":
                errors.append(event)
            elif event["event"] == "warning":
                message = _add_hint(event, hints) if " --" in event["message"] else event["message"]
                feedback.pushWarning(f"Warning: {message}")
            elif event["event"] == "other":
                other_lines.append(line.rstrip())
                feedback.pushConsoleInfo(line.rstrip())
            else:
                feedback.pushInfo(event["message"])


def _stop(process: subprocess.Popen, is_slipmap: bool) -> None:
    if os.name == "posix":
        process.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_STOP if is_slipmap else 2)
    process.kill()
