"""Progress, warnings and errors as one JSON object a line on stderr, for a program that runs slipmap."""

import json
import sys
from contextvars import ContextVar
from typing import Any

WANTED: ContextVar[bool] = ContextVar("events are wanted", default=False)


def emit(event: str, **facts: Any) -> None:
    try:
        print(json.dumps({"event": event, **facts}), file=sys.stderr, flush=True)
    except OSError:  # The reader has gone, which is how a program asks for a clean stop on any system.
        raise KeyboardInterrupt from None


def emit_progress(stage: str, done: int, total: int) -> None:
    emit("progress", stage=stage, done=done, total=total)
