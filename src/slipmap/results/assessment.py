"""What `assess` returns."""

from dataclasses import dataclass
from pathlib import Path

lazy import pandas as pd

from slipmap.core.compiled import Array
from slipmap.core.diagnostics import Diagnostic


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """What a map says of some lines, points or polygons. docs/assessing.md explains the columns.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each stretch, point and polygon, as in assessment.csv. A level that is not known is NaN.
    totals : pandas.DataFrame
        The length, the count or the area in each level, as in totals.csv.
    why : pandas.DataFrame
        Each factor's value and multiple at the worst cell of each row, as in why.csv.
    tables : dict
        The same three as dicts of arrays, under ``"assessment"``, ``"totals"`` and ``"why"``.
    findings : tuple of str
        How much is in the high levels, in a sentence for each line, for the points and for the polygons.
    verdict : str
        How far the map can be trusted.
    diagnostics : tuple of Diagnostic
        The map's warnings, and the assessment's own warnings and notes.
    folder : Path or None
        Where the files are, if any were written.

    Examples
    --------
    >>> found = slipmap.assess("result", "landslides.geojson")
    >>> len(found.table), found.totals["of"].tolist()
    (250, ['points'])
    """

    tables: dict[str, dict[str, Array]]
    findings: tuple[str, ...]
    verdict: str
    diagnostics: tuple[Diagnostic, ...]
    folder: Path | None

    @property
    def table(self) -> pd.DataFrame:
        return self._frame("assessment")

    @property
    def totals(self) -> pd.DataFrame:
        return self._frame("totals")

    @property
    def why(self) -> pd.DataFrame:
        return self._frame("why")

    def _frame(self, name: str) -> pd.DataFrame:
        return pd.DataFrame(self.tables[name])

    def __repr__(self) -> str:
        where = f" in {self.folder}" if self.folder else ""
        return f"<slipmap.Assessment of {len(self.tables['assessment']['feature']):,} rows{where}. See its table.>"
