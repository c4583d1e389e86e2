"""`slipmap demo`: example studies that need no download."""

from pathlib import Path

from slipmap.commands.demo import land, seabed
from slipmap.commands.map import map_susceptibility
from slipmap.core.errors import find_name
from slipmap.core.tasks import Progress
from slipmap.io.publish import publishing
from slipmap.results.result import Result
from slipmap.study.files import load_study

_WRITERS = {"land": land.write_inputs, "seabed": seabed.write_inputs}


def run_demo(setting: str, out: Path, overwrite: bool, report: bool, progress: Progress) -> Result:
    write_inputs = _WRITERS[find_name(setting, _WRITERS, "There is no demo")]
    with publishing(out / "inputs", overwrite, ()) as staging:
        write_inputs(staging)
    study = load_study(out / "inputs" / "study.toml").with_changes(output={"report": report})
    return map_susceptibility(study, out, overwrite=overwrite, progress=progress)
