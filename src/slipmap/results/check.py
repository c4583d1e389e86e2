"""What `check` returns."""

from dataclasses import dataclass

from slipmap.core.codes import Severity
from slipmap.core.diagnostics import Diagnostic
from slipmap.results.summary import InputFacts


@dataclass(frozen=True)
class Check:
    """What each layer of a study was read as, and everything that is amiss.

    Attributes
    ----------
    diagnostics : tuple of Diagnostic
        Errors, then warnings, then notes.
    found : dict or None
        ``"input"``, ``"layers"``, ``"factors"``, ``"interpolation"`` and ``"landslides"``, as in a summary. It is
        None if too little could be read.
    problems : list of str
        The messages of the errors, which would stop a map.
    warnings : list of str
        The messages of the warnings and the notes.

    Examples
    --------
    >>> slipmap.check(slipmap.Study(dem="dem.tif")).problems
    []
    """

    diagnostics: tuple[Diagnostic, ...]
    found: InputFacts | None

    @property
    def problems(self) -> list[str]:
        return [one.message for one in self.diagnostics if one.severity == Severity.ERROR]

    @property
    def warnings(self) -> list[str]:
        return [one.message for one in self.diagnostics if one.severity != Severity.ERROR]
