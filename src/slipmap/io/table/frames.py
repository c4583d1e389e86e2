"""From a DataFrame in memory to the Table that its file would give."""

from typing import Any

import numpy as np
import pandas as pd

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError, listing
from slipmap.io.formats import format_of
from slipmap.io.table.table import Table
from slipmap.study.layers import Layer


def table_of_frame(frame: pd.DataFrame, layer: Layer) -> Table:
    """Named levels of the index count as columns. Rows go by their index in messages."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    series = [(name, frame.index.get_level_values(name).to_series()) for name in named] + list(frame.items())
    is_unnamed = list(frame.columns) == list(range(frame.shape[1]))
    names = [f"column_{name + 1}" if is_unnamed and name not in named else _heading(name) for name, _ in series]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"{layer.name}: the column {listing(repeated)} is repeated. Rename one.", Code.AMBIGUOUS_INPUT)
    if len(frame) == 0:
        raise InputError(f"{layer.name} has no rows. Check how it was selected.", Code.EMPTY_INPUT)
    # A vector file keeps True and False as numbers, and a CSV file keeps them as words.
    kinds = "iuf" if format_of(layer) == "table" else "biuf"
    columns = {name: _column(values, kinds) for name, (_, values) in zip(names, series)}
    return Table(layer, columns, frame.index.to_numpy(), "row")


def _heading(name: Any) -> str:
    return " ".join(" ".join(map(str, name if isinstance(name, tuple) else [name])).split())


def _column(values: pd.Series, numeric_kinds: str) -> Array:
    """Numbers as they are, with NaN for a missing one; anything else as trimmed text."""
    if values.dtype.kind in numeric_kinds:
        return values.to_numpy(float, na_value=np.nan) if values.hasnans else np.array(values)
    return np.where(values.isna(), "", values.astype(str).str.strip().to_numpy(object))
