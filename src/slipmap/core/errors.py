"""Faults in the input, and the wording that their messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Self

from slipmap.core.codes import Code
from slipmap.core.diagnostics import Diagnostic
from slipmap.core.spelling import label_key


class InputError(Exception):
    """One or more faults in the input or the call. Each gives the value, the rule and the remedy.

    Attributes
    ----------
    diagnostics : tuple of Diagnostic
        Each fault, with its code and the setting that settles it. The error's text is their messages, a line each.

    Examples
    --------
    >>> try:
    ...     slipmap.map_susceptibility(slipmap.Study(dem="no_such_dem.tif"))
    ... except slipmap.InputError as error:
    ...     print(error.diagnostics[0].code)
    missing-file
    """

    def __init__(self, message: str, code: Code = Code.INVALID_INPUT, setting: str | None = None) -> None:
        super().__init__(message)
        self.diagnostics: tuple[Diagnostic, ...] = (Diagnostic.of(code, message, setting),)
        self._name_settings()

    @classmethod
    def of_all(cls, diagnostics: Iterable[Diagnostic]) -> Self:
        found = tuple(dict.fromkeys(diagnostics))
        error = cls("\n".join(one.message for one in found))
        error.diagnostics = found
        error._name_settings()
        return error

    def _name_settings(self) -> None:
        """Where a message names a flag, Python's traceback also names the key."""
        if keys := dict.fromkeys(one.setting for one in self.diagnostics if one.setting and "--" in one.message):
            self.add_note(f"In Python, the setting is {listing(keys)}.")


class Problems:
    """Gathers input errors, so that a user hears of all of them at once."""

    def __init__(self) -> None:
        self.found: list[Diagnostic] = []

    @contextmanager
    def noting(self) -> Iterator[None]:
        """An InputError ends this block, but not the work after it."""
        try:
            yield
        except InputError as error:
            self.found += error.diagnostics

    def raise_any(self) -> None:
        if self.found:
            raise InputError.of_all(self.found)


def listing(names: Iterable[object], limit: int = 12) -> str:
    """Quote some names for a message."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from {listing(by_folded.values(), 24)}." if by_folded else "There is none to choose from."


def find_name(name: str, known: Iterable[str], complaint: str) -> str:
    """The known name that is meant, in any letter case and spacing. `complaint` starts the error if there is none."""
    options = list(known)
    if name in options:
        return name
    for option in options:
        if label_key(option.replace("_", " ")) == label_key(name.replace("_", " ")):
            return option
    raise InputError(f"{complaint} '{name}'. {suggestion(name, options)}", Code.UNKNOWN_NAME)


def picking(owner: str, part: object) -> str:
    """How to pick a band or a field of a layer, as a file or as an object in memory."""
    return (
        f'{{"path": ..., "field": "{part}"}}'
        if owner.startswith("<")
        else f"{'PATTERN' if ' (and ' in owner else owner}#{part}"
    )


def giving(owner: str, key: str, value: str) -> str:
    """How to give a layer one of its reading options, on the command line or as an object in memory."""
    return (
        f'{{"path": ..., "{key}": "{value}"}}'
        if owner.startswith("<")
        else f"--{key} {owner.split(' (and ')[0]}={value}"
    )
