"""How work is shared out and reported, as the lower layers see it."""

import os
from collections.abc import Callable, Iterable
from typing import Any

type Mapper = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]
"""`map`, or something that does the same in parallel."""

type Progress = Callable[[str, int, int], None]
"""Told a stage's name, its steps done and its steps in all."""


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
