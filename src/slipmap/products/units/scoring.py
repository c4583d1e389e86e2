"""What the map's cells say of each unit."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slipmap.core.columns import Values, select_rows
from slipmap.core.compiled import Array
from slipmap.core.grid import Cells
from slipmap.evaluate.figures import UnitFigures
from slipmap.io.table.writer import significant
from slipmap.io.vector.coverage import Coverage
from slipmap.models.model import Model
from slipmap.pipeline.findings import Findings
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.products.product import FinishedMap
from slipmap.products.rasters import TILE, Contents, MapRasters, contents_of, grouped
from slipmap.products.reasons import leading_words
from slipmap.products.units.testing import UnitTest, plan_test, unit_figures

_CELLS_IN_ALL, _CELLS_EACH = 400_000, (16, 64)
"""The cells on which the leading factors are found and the units are tested."""


@dataclass(frozen=True, eq=False)
class ScoredUnits:
    fields: dict[str, Array]
    held_out: UnitFigures | None


def score_units(coverage: Coverage, areas: Array, finished: FinishedMap, source: GridSource) -> ScoredUnits:
    """`areas` are the units' own, in m², with any part beyond the map."""
    findings, count, mapper = finished.findings, len(areas), finished.workspace.runner.mapper("Scoring the units")
    assert findings.model is not None and findings.model.levels is not None
    model, levels = findings.model.for_columns(source.columns), findings.model.levels
    owners, rows, cols = coverage.spread_cells(count, int(np.clip(_CELLS_IN_ALL // count, *_CELLS_EACH)))
    cells, sizes = rows * source.shape[1] + cols, np.maximum(np.bincount(owners, None, count), 1)
    with finished.open_levels() as rasters:
        contents = contents_of(coverage, count, rasters, mapper)
        mapped = contents.areas[:, 0, 1:].sum(axis=1)
        known, test = {}, None
        if findings.learner and (sample := findings.learner.sample).landslide_count:
            assert sample.cells is not None
            their_rows, their_cols = np.divmod(sample.cells, source.shape[1])
            runs, members = coverage.meeting(their_rows, their_cols, their_cols + 1)
            landslides = np.bincount(coverage.owners[runs], coverage.shares[runs] * sample.landslides[members], count)
            is_surveyed = source.scattered(lambda some: {"": source.surveyed(some)}, cells)[""]
            share, *middles = (np.bincount(owners, one, count) / sizes for one in (is_surveyed, rows, cols))
            ground = np.vstack([mapped / 1e6 * share * (share >= 0.5), source.positions(*middles)])
            pairs = np.array([coverage.owners[runs], members])
            test = plan_test(findings.learner, model, pairs, ground, landslides, finished.inputs.study, mapper)
            known = {"landslides": np.where(share > 0, landslides.round(2), np.nan), "surveyed_share": share.round(2)}
        sums = np.zeros((len(model.columns) + levels.count + 2, count))
        tiles = [(owners[one], cells[one]) for one in grouped(rows // TILE * source.shape[1] + cols // TILE)]
        for some, summed in mapper(partial(_sum_in_tile, model, test, source, rasters), tiles):
            sums[:, some] += summed

    terms, (weights, tested), by_level = np.split(sums, [len(model.columns), len(model.columns) + 2])
    level = middle_level(contents.scores[:, 1:].T)
    level[(mapped < areas / 2) & ~levels.is_high(level)] = 0  # The rest of it may be worse.
    high = contents.areas[..., 1:] @ levels.is_high(np.arange(levels.count) + 1)
    per_area = np.divide(1, mapped, np.full(count, np.nan), where=mapped > 0)
    fields = {
        "level": np.ma.masked_equal(level.astype(np.int32), 0),
        "level_name": np.array(["not known", *levels.names], object)[level],
        "score": significant(contents.scores.sum(axis=1) * per_area, 5),
        "expected_landslides": significant(np.where(mapped > 0, _expected(contents, findings), np.nan), 5),
        **known,
        "leading_factors": leading_words(model.columns, terms / np.maximum(weights, 1e-30)),
        "area_km2": significant(areas / 1e6, 7),
        "mapped_share": np.round(np.divide(mapped, areas, np.zeros(count), where=areas > 0), 3),
        "high_share": np.round(high[:, 0] * per_area, 3),
    }
    if rasters.has_reach:
        fields["high_reach_share"] = np.round(high[:, 1] * per_area, 3)
    if test is None:
        return ScoredUnits(fields, None)
    scores, seed = by_level.sum(axis=0) / np.maximum(tested, 1), finished.inputs.study.seed
    fields["fold"] = np.ma.array(test.folds.numbers[0].astype(np.int32) + 1, mask=test.units.surveyed == 0)
    fields["held_out_score"] = np.where(test.units.surveyed > 0, significant(scores, 5), np.nan)
    return ScoredUnits(fields, unit_figures(test, scores, middle_level(by_level), levels.count, seed))


def middle_level(expected: Array) -> Array:
    """Given the landslides expected in each level, as (levels, units): the highest that has half at or above it."""
    at_or_above = np.cumsum(expected[::-1], axis=0)
    return ((at_or_above >= at_or_above[-1] / 2) & (at_or_above > 0)).sum(axis=0)


def _expected(contents: Contents, findings: Findings) -> Array | float:
    """In a time like that which the inventory covers. NaN if no landslides were learnt from."""
    if density := findings.summary["landslides_per_km2"]:
        return contents.scores.sum(axis=1) / 1e6 * density
    rows = (findings.origin or findings).summary["levels"]
    if "density" not in rows[0]:
        return np.nan
    # The scores are only an order, so each level gives the density that it was found to have.
    return contents.areas[:, 0, 1:] / 1e6 @ np.nan_to_num(np.array([row["density"] for row in rows], float))


def _sum_in_tile(
    model: Model, test: UnitTest | None, source: GridSource, rasters: MapRasters, probes: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Its units, and for each: the factors' terms times the score, the score, the cells tested, and their held-out
    scores by level."""

    def read(cells: Cells) -> Values:
        score = cells.take(rasters.rasters["score"].read(cells.window))
        return source.values(cells) | {"": np.nan_to_num(score), " ": source.surveyed(cells)}

    assert model.levels is not None
    values, (some, which) = source.scattered(read, probes[1]), np.unique(probes[0], return_inverse=True)
    scores, is_tested = values.pop(""), values.pop(" ")
    terms = model.contributions(values).terms
    amounts = [*(terms[column.name] * scores for column in model.columns), scores, is_tested & (scores > 0)]
    held_out = np.zeros((model.levels.count + 1, len(scores)))
    for fold, unseeing in enumerate(test.models if test else ()):
        assert test is not None
        if len(rows := np.flatnonzero(amounts[-1] & (test.folds.numbers[0, probes[0]] == fold))):
            found = unseeing.predict(select_rows(values, rows))
            held_out[np.minimum(found["level"], model.levels.count), rows] = found["score"]
    return some, np.array([np.bincount(which, one) for one in (*amounts, *held_out[1:])])
