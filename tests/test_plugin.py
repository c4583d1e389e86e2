"""The plugin's zip, installed in a real QGIS. $SLIPMAP_QGIS can name the bin folder of another than the system's."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

from build import build
from conftest import require
from describe import description
from landscapes import slipmap, write_raster, write_table
from slipmap import Study, assess, load_study, map_susceptibility, open_result

BIN = os.environ.get("SLIPMAP_QGIS", "/usr/bin")


@pytest.fixture(scope="module")
def qgis(tmp_path_factory):
    """Runs one of QGIS's programs, in a new profile that has the plugin."""
    require(shutil.which("qgis_process", path=BIN), "QGIS is not installed")
    home = tmp_path_factory.mktemp("qgis")
    plugins = home / "QGIS/QGIS3/profiles/default/python/plugins"
    with zipfile.ZipFile(build(home / "slipmap-qgis.zip")) as archive:
        archive.extractall(plugins)
    assert len(list(plugins.glob("slipmap_qgis/slipmap-*.whl"))) == 1
    variables = os.environ | {
        "PATH": f"{BIN}:/usr/bin:/bin",
        "PYTHONPATH": f"{BIN}/../share/qgis/python",
        "QGIS_PREFIX_PATH": str(Path(BIN).parent),
        "XDG_DATA_HOME": str(home),
        "XDG_CONFIG_HOME": str(home),
        "QT_QPA_PLATFORM": "offscreen",
        "SLIPMAP_PLUGINS": str(plugins),
        "SLIPMAP_PROGRAM": str(Path(sys.executable).with_name("slipmap")),
    }

    def run(program, *arguments):
        # Debian 12's wrapper of qgis_process passes an option that the program does not know.
        command = [shutil.which(f"{program}.bin", path=BIN) or f"{BIN}/{program}", *map(str, arguments)]
        return subprocess.run(command, env=variables, capture_output=True, text=True, cwd=home)

    run("qgis_process", "plugins", "enable", "slipmap_qgis")
    return run


def test_qgis_process_maps_and_assesses_as_the_library_does(qgis, land, tmp_path):
    layers = f"DEM={land.dem}", f"INVENTORY={land.slides}", f"CLASSES={land.geology}", f"MEASURED={land.rainfall}"
    run = qgis("qgis_process", "run", "slipmap:map", "--", *layers, f"OUT={tmp_path / 'map'}")
    assert run.returncode == 0 and "report.html" in run.stdout, run.stderr
    expected = map_susceptibility(
        land.full_study(factors={"rain": land.rainfall}).with_changes(factors=land.full_study().factors)
    )
    assert open_result(tmp_path / "map").raster("score").equals(expected.raster("score"))
    assert not (tmp_path / "map/inputs").exists()

    asked = f"RESULT={tmp_path / 'map'}", f"FEATURES={land.road}", "WIDTH=90", f"OUT={tmp_path / 'road'}"
    run = qgis("qgis_process", "run", "slipmap:assess", "--", *asked)
    assert run.returncode == 0, run.stderr
    ends = pd.read_csv(tmp_path / "road/assessment.csv")["to_m"].tolist()
    assert ends == assess(expected, land.road, width=90).table["to_m"].tolist()
    run = qgis("qgis_process", "run", "slipmap:assess", "--", *asked)
    assert run.returncode and "already holds a result" in run.stderr and "Traceback" not in run.stderr


def test_the_plugin_takes_layers_as_the_project_has_them(qgis, land, tmp_path):
    with rasterio.open(write_raster(tmp_path / "feet.tif", np.array([land.rain, land.heights])), "r+") as dataset:
        dataset.units = "m", "ft"
    x, y = shapely.get_coordinates(land.points).T
    write_table(tmp_path / "table.csv", x=x, y=y, year=2000 + (np.arange(len(x)) >= 70))
    is_burnt = np.hypot(*(np.indices(land.rain.shape) - 70)) < 45
    write_raster(tmp_path / "burn.tif", land.rain * is_burnt)
    run = qgis("python3", Path(__file__).with_name("qgis_session.py"), tmp_path, land.folder)
    assert run.returncode == 0, run.stderr
    found = json.loads(run.stdout.splitlines()[-1])
    assert found["map"]["loaded"].keys() == {"Reach (first)", "Susceptibility (first)"}
    assert found["map"]["ticked"] == ["Reach (first)"]
    assert "expected" in found["map"]["loaded"]["Susceptibility (first)"]  # Only the style file has that.
    assert found["assess"]["loaded"] == {"Polygons (plots)": "not known"}
    assert "grès" in Path(found["assess"]["REPORT"]).read_text(encoding="utf-8")
    result = open_result(tmp_path / "first")
    assert result.summary["landslides"]["read"] == 120  # Both selected and within the filter.
    assert [(one.name, set(one.labels)) for one in result.model.columns][-1] == ("Rock = 1.b", {"shale", "grès"})
    assert [row["name"] for row in result.tables["levels"]] == ["baja", "media", "alta"]
    assert "Mapping" in found["stages"] and found["warnings"][0] == "Warning: -1 = a caveat"

    assert "Cancelled" in found["cancelled"]["error"] and "already holds a result" in found["refused"]["error"]
    assert found["is_untouched"] and result.study.seed == 0
    assert "No problems" in found["check"]["TEXT"] and "road" in found["check"]["TEXT"]
    assert open_result(found["predict"]["OUT"]).raster("score").equals(result.raster("score"))
    tested = open_result(found["validate"]["OUT"]).summary["validation"]
    assert tested["test"]["landslides"] == 150 and tested["slope_only"]["auc"] > 0.6
    assert open_result(found["gaps"]["OUT"]).summary["input"]["cells_mapped"] == (land.heights > 1000).sum()
    in_feet = open_result(found["feet"]["OUT"]).summary
    assert in_feet["factors"][0]["highest"] == pytest.approx(land.heights.max() * 0.3048, 1e-4)
    assert in_feet["landslides"]["used"] == 70 and "Categorized" in found["no field"]["error"]
    assert "Answers to slipmap's questions" in found["question"]["error"]
    assert "of 400 landslides" in found["answer"]["TEXT"].replace("\xa0", " ")
    assert "In this dialog, see 'Replace" in found["refused"]["error"]
    assert "Cancelled" in found["demo"]["error"] and (tmp_path / "demo/inputs/simulated_road.geojson").exists()
    assert "Nothing was installed" in found["setup"]["error"] and "needs slipmap" in found["wrong program"]["error"]


def test_every_setting_of_a_study_is_a_parameter():
    keys = [entry["key"] for entry in description()["commands"]["map"]["parameters"] if "key" in entry]
    assert {key.partition(".")[0] for key in keys} == Study.model_fields.keys() - {"format", "is_prediction"}
    assert {"model.gamma", "stability.cohesion", "waves.period", "inventory.learn_from"} <= set(keys)


def test_set_reaches_any_key_and_progress_comes_as_json(land, tmp_path):
    (tmp_path / "s.toml").write_text(f"dem = {{path = '{land.rainfall}', units = 'ft'}}\n[model]\nlevels = 3")
    changes = (
        f'dem={{"path": "{land.dem.as_posix()}"}}',
        "reach.angle=[20, 30]",
        "caveat=Só text",
        "output.report=false",
    )
    flags = [f"--set={one}" for one in (*changes, "waves.period=null")] + [
        "--progress",
        "json",
        "--out",
        tmp_path / "out",
    ]
    events = [json.loads(line) for line in slipmap("map", tmp_path / "s.toml", *flags).stderr.splitlines()]
    study = load_study(tmp_path / "out/study.toml")
    assert (study.dem.path, study.dem.units, study.reach.angle, study.model.levels) == (land.dem, None, (20, 30), 3)
    assert {"event": "warning", "code": "caveat", "message": "Só text", "setting": "caveat"} in events
    assert {"event": "progress", "stage": "Mapping", "done": 1, "total": 1} in events
    run = slipmap("map", tmp_path / "s.toml", *flags)
    assert run.exit_code == 2 and json.loads(run.stderr.splitlines()[-1])["setting"] == "overwrite"
    assert "Error: " in slipmap("map", tmp_path / "s.toml", "--set", "nothing", "--out", tmp_path).stderr
