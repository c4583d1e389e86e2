"""Why some cells of a finished map have their start levels."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slipmap.core.columns import Column, Values, join_rows, select_rows
from slipmap.core.compiled import Array
from slipmap.core.tasks import Mapper
from slipmap.io.table.writer import significant
from slipmap.models.model import Model
from slipmap.pipeline.read.grid_source import GridSource
from slipmap.products.rasters import TILE, grouped
from slipmap.products.reasons import Reasons, signature_words
from slipmap.results.result import Result

_IN_A_SIGNATURE = 6


@dataclass(frozen=True, eq=False)
class Why:
    is_known: Array
    """For each cell, whether today's layers still give the map's score. The rest is for those cells alone."""
    sentences: Array
    table: dict[str, Array]


def explain(result: Result, source: GridSource, cells: Array, scores: Array, mapper: Mapper) -> Why:
    """`scores` are those that the map holds."""
    assert result.model is not None
    model, (rows, cols) = result.model.for_columns(source.columns), np.divmod(cells, source.shape[1])
    tiles = grouped(rows // TILE * source.shape[1] + cols // TILE)
    parts = list(mapper(partial(_explain_some, model, source), [cells[one] for one in tiles]))
    order = np.argsort(np.concatenate(tiles))
    values, found = (join_rows([part[at] for part in parts]) for at in (0, 1))
    is_known = np.isclose(found["score"][order], scores, rtol=1e-3, atol=0)
    values, found = (select_rows(one, order[is_known]) for one in (values, found))

    offered = {column.name.casefold(): column for column in source.columns}
    used = [at for at, column in enumerate(model.columns) if column.name.casefold() in offered]
    columns = tuple(offered[model.columns[at].name.casefold()] for at in used)
    reasons = Reasons(columns, values, parts[0][2], found["terms"][used])
    leads = {key: found[key] for key in ("cluster", "equivalent_slope") if key in found}
    sentences = np.array(reasons.sentences(), object)
    if "cluster" in found:
        sentences = signatures(result, reasons.columns)[found["cluster"]]
    elif "equivalent_slope" in found:
        sentences = _by_slope(model, found["equivalent_slope"]) + sentences
    table = {key: significant(one, 5) for key, one in leads.items()}
    return Why(is_known, sentences, table | reasons.table(("feature", "from_m", "score", *leads)))


def _explain_some(model: Model, source: GridSource, cells: Array) -> tuple[Values, Values, float]:
    values = source.values_at(cells)
    baseline, terms = model.contributions(values)
    found = model.predict(values) | {"terms": np.array([terms[column.name] for column in model.columns])}
    slopes = model.equivalent_slopes(values)
    return values, found | ({} if slopes is None else {"equivalent_slope": slopes}), baseline


def _by_slope(model: Model, degrees: Array) -> Array:
    """On the fixed scale the score does not set the level, and the words must not suggest that it does."""
    assert model.levels is not None and model.levels.scale is not None
    effects = ", ".join(model.levels.scale.adjusted_by)
    measure = f"slope, which with {effects} counts as" if effects else "slope of"
    words = [
        f"its level goes by its {measure} {one:.3g}°"
        if one == one
        else "its slope is not known, so it is not called low"
        for one in degrees.tolist()
    ]
    return np.array(words, object) + "; its score is "


def signatures(result: Result, factors: tuple[Column, ...]) -> Array:
    """By cluster, from 1."""
    ranks = {row["factor"]: at for at, row in enumerate(result.summary["importance"])}
    columns = sorted(factors, key=lambda column: ranks.get(column.name, len(ranks)))[:_IN_A_SIGNATURE]
    words = [
        f"in cluster {row['cluster']}, which typically has {signature_words(row, columns)}"
        + (f" (its rank: {row['reason']})" if row.get("reason") else "")
        for row in result.tables["clusters"]
    ]
    return np.array(["", *words], object)
