"""Carries a user's comments from a study file to the one that replaces it. Only comments are added, never values."""

import re
from collections.abc import Iterator
from pathlib import Path

from slipmap.core.text import detect_encoding

_STRING = r""""{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'"""
_TOKEN = re.compile(rf"{_STRING}|#[^\n]*|[\[\]{{}}\n]|[^\"'#\[\]{{}}\n]+", re.DOTALL)

type Key = tuple[str, ...]


def with_comments_of(earlier: Path, text: str) -> str:
    """Each comment goes with its key, or else with the nearest section that holds it, or else to the top."""
    data = earlier.read_bytes()
    statements = list(_statements(text))
    above: dict[Key, list[str]] = {key: [] for key, _, _ in statements} | {(): []}
    beside: dict[Key, str] = {}
    waiting, is_at_top = above[()], True
    for key, code, comments in _statements(data.decode(detect_encoding(data)[0]).replace("\r\n", "\n")):
        if not code:
            waiting += comments
            continue
        place = next(key[:length] for length in range(len(key), -1, -1) if key[:length] in above)
        if place == key and len(comments) == 1:
            beside[key] = comments.pop()
        above[place] += ([] if is_at_top else waiting) + comments
        waiting, is_at_top = [], False
    lines = list(above.pop(()))
    for key, code, comments in statements:
        lines += [*above.pop(key, ()), "  ".join([code, *comments, *([beside[key]] if key in beside else [])]).strip()]
    return "\n".join([*lines, *([] if is_at_top else waiting)]) + "\n"


def _statements(text: str) -> Iterator[tuple[Key, str, list[str]]]:
    """For each header, key or line without either: its full key, its text without comments, and those."""
    section: Key = ()
    code, comments, depth = "", [], 0
    for token in _TOKEN.findall(text.rstrip() + "\n"):
        depth += (token in "[{") - (token in "]}")
        if token.startswith("#"):
            comments.append(token.rstrip())
        elif token != "\n" or depth:
            code += token
        else:
            code = code.strip()
            name = re.match(rf"\[?((?:{_STRING}|[^=\]\"'])*)", code)
            parts = tuple(one.strip("\"'") for one in re.findall(rf"{_STRING}|[\w-]+", name[1] if name else ""))
            section = parts if code.startswith("[") else section
            yield () if not code else parts if code.startswith("[") else section + parts, code, comments
            code, comments = "", []
