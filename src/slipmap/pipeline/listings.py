"""The two long tables of a map: its known landslides, and under the submarine preset its sites with their classes."""

import numpy as np

from slipmap.core.columns import Values, by_class, select_rows
from slipmap.core.compiled import Array
from slipmap.core.sample import Sample
from slipmap.evaluate.validation import Predictions
from slipmap.io.table.writer import significant, write_columns
from slipmap.models.model import Model
from slipmap.pipeline.read.inputs import Inputs
from slipmap.pipeline.workspace import Workspace


def write_listings(
    sample: Sample, model: Model, fitted: Values, held_out: Predictions | None, inputs: Inputs, workspace: Workspace
) -> list[str]:
    """Gives their names. `sample` is the one that was learnt from, and `fitted` has the model's outputs for it."""
    outputs: Values = {key: fitted[key] for key in ("cluster", "score", "level") if key in fitted}
    tables = {}
    if sample.landslide_count and inputs.grid:  # A table's own rows are in susceptibility.csv.
        unseen = {"held_out_level": held_out.levels[0]} if held_out else {}
        tables["known_landslides"] = _listed(sample.measured, middle_rows(sample), outputs | unseen, False, inputs)
    if inputs.study.model.preset == "submarine" and model.classes:
        assert sample.cells is not None
        rows = sample.background[np.argsort(sample.cells[sample.background])]
        tables["site_classes"] = _listed(sample, rows, outputs, True, inputs)
    for name, columns in tables.items():
        write_columns(workspace.staging / f"{name}.csv", columns)
    return list(tables)


def middle_rows(sample: Sample) -> Array:
    """One row for each landslide: the middle one of those that are its start."""
    rows = np.flatnonzero(sample.landslides > 0)
    assert sample.cells is not None
    rows = rows[np.lexsort((sample.cells[rows], sample.landslide_id[rows]))]
    _, first, sizes = np.unique(sample.landslide_id[rows], return_index=True, return_counts=True)
    return rows[first + sizes // 2]


def _listed(sample: Sample, rows: Array, outputs: Values, as_codes: bool, inputs: Inputs) -> dict[str, Array]:
    assert sample.cells is not None
    places, outputs, factors = inputs.source.locate(sample.cells[rows]), select_rows(outputs, rows), {}
    for column in sample.columns:
        name, values = column.name, sample.values[column.name][..., rows]
        name = f"factor_{name}" if name in (*places, *outputs) else name
        if column.labels and not (as_codes and column.kind == "ordinal"):
            factors[name] = by_class(np.array(column.labels, object), values - (column.kind == "ordinal"), "")
        else:
            ends = ("_low", "_high") if column.kind == "interval" else ("",)
            factors |= {name + end: one for end, one in zip(ends, significant(np.atleast_2d(values), 5))}
    places = {name: one.round(7) for name, one in places.items()}
    return places | factors | {key: significant(one, 5) for key, one in outputs.items()}
