"""The sample as users see it in `Result.samples`."""

import numpy as np

from slipmap.core.columns import Values
from slipmap.evaluate.validation import Folds, Predictions
from slipmap.pipeline.read.inputs import Inputs
from slipmap.results.samples import SampleTable


def sample_table(inputs: Inputs, results: Values) -> SampleTable:
    """`results` are further columns for the sample's rows, such as "fold" and "score".

    The sample has a cell once as ground and once for each landslide on it. Those in one fold become one row here.
    """
    sample = inputs.sample
    assert sample.cells is not None
    _, first, which = np.unique(sample.cells * 256 + results.get("fold", 0), return_index=True, return_inverse=True)
    weights = {"area": sample.area, "surveyed_area": sample.surveyed, "landslide_weight": sample.landslides}
    weights |= {} if sample.test is None else {"test_weight": sample.test}
    columns = inputs.source.locate(sample.cells[first])
    rest = {name: np.bincount(which, one) for name, one in weights.items()}
    rest |= {name: one[first] for name, one in results.items()}
    labels = {}
    for column in sample.columns:
        ends = ("_low", "_high") if column.kind == "interval" else ("",)
        for end, values in zip(ends, np.atleast_2d(sample.values[column.name])):
            name = column.name + end
            while name in columns or name in rest:
                name = f"factor_{name}"
            columns[name] = values[first]
        if column.kind == "categorical":
            labels[name] = column.labels
    return SampleTable(columns | rest, labels)


def held_out_columns(held_out: Predictions | None, folds: Folds | None) -> Values:
    """From the first repeat of the cross-validation, with folds numbered from 1."""
    if held_out is None or folds is None:
        return {}
    fold = folds.numbers[0].astype(np.int8) + 1
    return {"fold": fold, "held_out_score": held_out.scores[0], "held_out_rank": held_out.ranks[0]}
