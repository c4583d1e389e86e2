"""What slipmap has to say about a run. Any code may `report` to the command that is `collecting`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from slipmap.core.codes import Code, Severity


@dataclass(frozen=True)
class Diagnostic:
    """One error, warning or note.

    Attributes
    ----------
    code : str
        What kind it is, such as ``"no-skill"``. Codes stay the same between releases, and messages may not.
    severity : Severity
        ``"error"``, ``"warning"`` or ``"note"``.
    message : str
        What was found and what to do about it, in plain words.
    setting : str or None
        The key of the study, or the argument, that settles it, such as ``"inventory.surveyed"``. A key without a
        section, such as ``"crs"``, goes beside the layer that the message names.

    Examples
    --------
    >>> found = slipmap.check(slipmap.Study(dem="dem.tif", model={"gamma": 2}))
    >>> [(one.code, one.setting) for one in found.diagnostics]
    [('unused-setting', 'model.gamma')]
    """

    code: str
    severity: Severity
    message: str
    setting: str | None = None

    @classmethod
    def of(cls, code: Code, message: str, setting: str | None = None) -> Diagnostic:
        return cls(code.text, code.severity, message, setting)

    def __str__(self) -> str:
        return self.message


_collected: ContextVar[list[Diagnostic]] = ContextVar("diagnostics")
_RANKS = {code.text: rank for rank, code in enumerate(Code)}


@contextmanager
def collecting() -> Iterator[list[Diagnostic]]:
    """Gathers what this thread reports within the block. An outer block does not hear of it."""
    found: list[Diagnostic] = []
    token = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(token)


def report(code: Code, message: str, setting: str | None = None) -> None:
    """Give a warning or a note. Outside `collecting`, as in a tile's thread, this fails so that none is lost."""
    _collected.get().append(Diagnostic.of(code, message, setting))


def report_unused(setting: str, reason: str) -> None:
    report(Code.UNUSED_SETTING, f"'{setting}' has no effect: {reason}.", setting)


def ranked(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Without repeats: errors, then warnings from the gravest down, then notes in the order that they were made."""

    def rank(one: Diagnostic) -> tuple[int, int]:
        return list(Severity).index(one.severity), _RANKS[one.code] if one.severity == Severity.WARNING else 0

    return tuple(sorted(dict.fromkeys(diagnostics), key=rank))
