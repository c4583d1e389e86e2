"""Reads a raster through, to learn what it holds and which of its cells are no data although no tag says so."""

from dataclasses import dataclass, replace

import numpy as np

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.diagnostics import Diagnostic, report
from slipmap.core.errors import giving, listing
from slipmap.core.grid import Window
from slipmap.core.tasks import Mapper
from slipmap.io.nodata import find_outlier, find_sentinels, make_nodata_question, report_nodata
from slipmap.io.raster import texture
from slipmap.io.raster.collar import find_collars
from slipmap.io.raster.constant_areas import IMPOSSIBLE_CLIFF_METRES
from slipmap.io.raster.reader import Collar, Raster
from slipmap.io.raster.stored import Holds
from slipmap.io.raster.value_counts import ValueCounts, count_values

_MIN_BLURRED_VALUES, _MAX_COLLARS = 5, 3
_MIN_VOID_DEPTH_METRES = 30
_MAX_CELLS_WITHOUT_SAMPLING = 4_000_000


@dataclass(frozen=True)
class Question:
    """An error that names two readings of a raster. Until it is answered, the values stay as they are stored."""

    diagnostic: Diagnostic
    collar: Collar | None = None
    """The area in doubt, if the question matters only where that area lies on the map."""


@dataclass(frozen=True)
class Contents:
    count: int
    lowest: float = np.nan
    highest: float = np.nan
    classes: Array | None = None
    """The distinct values in ascending order, unless there are more than MAX_CLASSES."""
    changing: float = 0.0
    """The share of neighbouring cells that differ."""
    roughness: float = 0.0
    """By how much they then differ, in standard deviations."""
    typical: float = np.nan
    """About the median."""
    repeats: tuple[float, float] = (1.0, 1.0)
    """Of a surface: the rows and the columns that each of its true cells fills."""
    fill_values: tuple[float, ...] = ()
    """The stored values that were found to stand for no data."""
    highest_count: int = 0
    """How many cells have the highest stored value."""
    questions: tuple[Question, ...] = ()


def scan(raster: Raster, window: Window, mapper: Mapper = map) -> Contents:
    """Describe the cells of `window`. From then on, `raster` gives NaN for those that were found to be no data."""
    scanner = _Scanner(raster, window, mapper)
    if raster.may_guess_no_data:
        scanner.remove_nodata()
    counts = scanner.counts
    if not counts.count:
        return Contents(0)
    extremes = raster.scaled(np.array(list(counts.ends)))
    classes = None if counts.classes is None else np.sort(raster.scaled(counts.classes.astype(raster.exact_type)))
    may_be_enlarged = raster.holds.is_surface and raster.repair is not False
    return Contents(
        counts.count,
        extremes.min(),
        extremes.max(),
        classes,
        *texture.roughness(counts.samples),
        typical=float(raster.scaled(np.array(counts.typical))),
        repeats=texture.repeats(counts.samples) if may_be_enlarged else (1.0, 1.0),
        fill_values=tuple(scanner.fill_values),
        highest_count=counts.ends[max(counts.ends)],
        questions=tuple(scanner.questions),
    )


class _Scanner:
    """Removes what is certainly no data, or what the layer's `repair` confirms, and asks about the rest."""

    def __init__(self, raster: Raster, window: Window, mapper: Mapper) -> None:
        self._raster, self._window, self._mapper = raster, window, mapper
        self.counts: ValueCounts = count_values(raster, window, mapper)
        self.fill_values: list[float] = []
        self.questions: list[Question] = []

    def remove_nodata(self) -> None:
        steps = [self._remove_sentinels]
        if self._raster.holds is Holds.MARKS:
            steps += [self._remove_negative_marks]
        elif self._raster.repair is not False:
            steps += [self._remove_collars, self._remove_outliers, self._remove_blurred_classes]
        for step in steps:
            if self.counts.count and not self.questions:
                step()

    def _recount(self) -> None:
        self.counts = count_values(self._raster, self._window, self._mapper)

    def _remove_values(self, values: list[float], reason: str = "lies far from the other values") -> None:
        name = self._raster.name
        for value in values:
            report_nodata(name, f"{name}: {value:.10g} {reason} ({self.counts.ends[value]:,} cells)")
        self._raster.nodata += values
        self.fill_values += values
        if values:
            self._recount()

    def _make_question(self, finding: str, value: float) -> Diagnostic:
        return make_nodata_question(self._raster.name, finding, value, has_sentinels=bool(self.fill_values))

    def _remove_sentinels(self) -> None:
        header = self._raster.header
        values = find_sentinels(self.counts.ends, header.dtype == np.uint8)
        self._remove_values([value for value in values if value not in header.names and header.colours != "bands"])

    def _remove_negative_marks(self) -> None:
        """Beside positive marks, a negative code or two is a null. A mask of measurements may well have both signs."""
        values = [value for value in self.counts.ends if value < 0]
        is_null = len(values) <= 3 and all(value.is_integer() for value in values)
        if is_null and max(self.counts.ends) > 0 and not self._raster.header.offset:
            self._remove_values(values, "is negative beside positive marks")

    def _remove_outliers(self) -> None:
        raster = self._raster
        while not (self.counts.has_few_values or raster.holds is Holds.CATEGORIES):
            values = sorted(self.counts.ends)
            void_depth = values[1] * raster.metres_per_stored_unit if values[0] == 0 == raster.header.offset else 0
            has_voids = raster.holds is Holds.HEIGHTS and void_depth > _MIN_VOID_DEPTH_METRES
            if (outlier := 0.0 if has_voids else find_outlier(self.counts.ends)) is None:
                return
            gap = min(abs(value - outlier) for value in values if value != outlier)
            is_cliff = raster.holds.is_surface and gap * raster.metres_per_stored_unit > IMPOSSIBLE_CLIFF_METRES
            if not (is_cliff or raster.repair):
                finding = f"{raster.name}: {outlier:.10g} lies far from the other values"
                finding += f" ({self.counts.ends[outlier]:,} cells)"
                self.questions.append(Question(self._make_question(finding, outlier)))
                return
            self._remove_values([outlier])

    def _remove_collars(self) -> None:
        raster = self._raster
        # Warping puts a second collar round the first.
        while self.counts.count and len(raster.collars) < _MAX_COLLARS:
            candidates = find_collars(raster, self._window, self.counts)
            confirmed = [collar for collar in candidates if collar.is_certain or raster.repair]
            if not confirmed:
                self.questions += map(self._make_collar_question, candidates)
                return
            raster.collars += confirmed
            self.fill_values += [collar.value for collar in confirmed]
            previous_count = self.counts.count
            self._recount()
            self._report_collars(confirmed, previous_count - self.counts.count)
            if self.counts.has_few_values or raster.holds is Holds.CATEGORIES:
                return

    def _report_collars(self, collars: list[Collar], cell_count: int) -> None:
        name = self._raster.name
        values = " and ".join(f"{collar.value:g}" for collar in collars)
        kind = "is taken for the sea" if any(collar.is_sea for collar in collars) else "is a collar"
        rim = ", with a rim that resampling has blurred" * any(collar.is_blurred for collar in collars)
        report_nodata(name, f"{name}: the constant area of {values} at its edge {kind}{rim} ({cell_count:,} cells)")

    def _make_collar_question(self, collar: Collar) -> Question:
        name = self._raster.name
        if collar.is_blurred:
            diagnostic = Diagnostic.of(
                Code.AMBIGUOUS_INPUT,
                f"{name}: its values run abruptly towards {collar.value:g} at its edge. If that is a collar of no data "
                f"which resampling has blurred, give {giving(name, 'repair', 'yes')} to remove it with its rim. If the "
                f"values are real, give {giving(name, 'repair', 'no')}.",
                "repair",
            )
        else:
            readings = "the sea or a level plain" if collar.is_sea else "padding or a real value"
            finding = f"{name}: the constant area of {collar.value:g} at its edge may be {readings}"
            diagnostic = self._make_question(finding, collar.value)
            remedy = f" To remove that area alone, and keep the value elsewhere, give {giving(name, 'repair', 'yes')}."
            diagnostic = replace(diagnostic, message=diagnostic.message + remedy)
        return Question(diagnostic, None if self._raster.holds.is_surface or collar.is_blurred else collar)

    def _remove_blurred_classes(self) -> None:
        raster, classes = self._raster, self.counts.classes
        if raster.holds is not Holds.CATEGORIES or (classes is not None and len(classes) < _MIN_BLURRED_VALUES):
            return
        is_large = self.counts.count > _MAX_CELLS_WITHOUT_SAMPLING
        if is_large and texture.classes_behind_blur(self.counts.samples, 1) is None:  # A sample shows few borders.
            return
        codes = texture.classes_behind_blur(
            raster.read_stored(strip.padded(1)) for strip in raster.strips(self._window)
        )
        if codes is None:
            return
        finding = (
            f"{raster.name} has {len(codes)} solid classes ({listing(map(raster.label_of, codes), 6)}), and other "
            "values only along their borders, as interpolation leaves them."
        )
        if raster.repair:
            raster.only_codes = codes
            self._recount()
            report(Code.RESAMPLED, f"{finding} Those cells were read as no data.", "repair")
            return
        remedy = (
            f"Resample the original by nearest neighbour, or give {giving(raster.name, 'repair', 'yes')} to read those "
            f"cells as no data. If they are real classes, give {giving(raster.name, 'repair', 'no')}."
        )
        self.questions.append(Question(Diagnostic.of(Code.AMBIGUOUS_INPUT, f"{finding} {remedy}", "repair")))
