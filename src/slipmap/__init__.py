"""Landslide susceptibility maps by clustering, on land and on the seabed.

Describe the inputs as a `Study`, and give it to `map_susceptibility`, `check`, `compare` or `predict`. `assess` reads
a finished map along your own features. docs/python.md is the guide, and docs/api.md the reference.
Importing slipmap changes nothing else in the process.
"""

from slipmap.version import __version__

# Each name is imported on first use, so that `slipmap --help` does not wait for GDAL and Numba.
lazy import slipmap.estimators as estimators
lazy from slipmap.commands.assess import assess
lazy from slipmap.commands.check import check
lazy from slipmap.commands.compare import compare
lazy from slipmap.commands.map import map_susceptibility
lazy from slipmap.commands.open_result import open_result
lazy from slipmap.commands.predict import predict
lazy from slipmap.commands.validate import validate
lazy from slipmap.core.codes import Severity
lazy from slipmap.core.diagnostics import Diagnostic
lazy from slipmap.core.errors import InputError
lazy from slipmap.results.assessment import Assessment
lazy from slipmap.results.check import Check
lazy from slipmap.results.result import Result
lazy from slipmap.results.summary import Summary
lazy from slipmap.study.files import load_study
lazy from slipmap.study.schema import Study

__all__ = [
    "Assessment",
    "Check",
    "Diagnostic",
    "InputError",
    "Result",
    "Severity",
    "Study",
    "Summary",
    "__version__",
    "assess",
    "check",
    "compare",
    "estimators",
    "load_study",
    "map_susceptibility",
    "open_result",
    "predict",
    "validate",
]


def __dir__() -> list[str]:
    return list(__all__)
