"""samples.npz: the rows that a model was fitted and tested on. Arrays are many times quicker to write than CSV."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from slipmap.core.codes import Code
from slipmap.core.compiled import Array
from slipmap.core.errors import InputError


@dataclass(frozen=True, eq=False)
class SampleTable:
    columns: dict[str, Array]
    labels: dict[str, tuple[str, ...]]
    """The class names of the columns that hold positions among them."""


def save_samples(table: SampleTable, path: Path) -> None:
    arrays: dict[str, Any] = {f"column_{at}": one for at, one in enumerate(table.columns.values())}
    np.savez(path, description=json.dumps({"names": list(table.columns), "labels": table.labels}), **arrays)


def load_samples(path: Path) -> pd.DataFrame:
    try:
        with np.load(path, allow_pickle=False) as file:
            described = json.loads(str(file["description"]))
            columns = {name: file[f"column_{at}"] for at, name in enumerate(described["names"])}
    except FileNotFoundError:
        message = f"{path.parent} has no {path.name}, which slipmap 0.1 did not write. Rerun its study.toml to get one."
        raise InputError(message, Code.NOT_IN_RESULT) from None
    except MemoryError:
        raise
    except Exception:  # As for a model, damage shows in many ways.
        raise InputError(f"{path} is damaged. Rerun the study.toml beside it.", Code.UNREADABLE_INPUT) from None
    for name, labels in described["labels"].items():
        columns[name] = pd.Categorical.from_codes(np.nan_to_num(columns[name], nan=-1).astype(np.int64), labels)
    return pd.DataFrame(columns)
