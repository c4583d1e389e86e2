"""Whatever gets a file past a refusal can be said on the command line."""

import contextlib
import inspect
import json

import numpy as np
import pytest
import shapely
import typer
from pyproj import Transformer

from landscapes import CRS, read_raster, slipmap, write_raster
from slipmap import load_study, map_susceptibility
from slipmap.cli.app import app, main


@pytest.fixture
def awkward(land, tmp_path):
    """A DEM with an ordinary value in its holes, and landslides in another CRS, with unhelpful names."""
    x, y = Transformer.from_crs(CRS, 3035, always_xy=True).transform(*shapely.get_coordinates(land.points).T)
    rows = [f"{a};łupek;{b}" for a, b in zip(y, x)]
    (tmp_path / "slides.csv").write_bytes("\n".join(["p;skała;q", *rows]).encode("cp1250"))
    heights = land.heights.copy()
    heights[60:62, 60:62] = 1000
    return write_raster(tmp_path / "dem.tif", heights), tmp_path / "slides.csv"


def test_reading_options_find_their_layers(awkward, tmp_path):
    dem, slides = awkward
    flags = ["--crs", "EPSG:3035", "--x", "q", "--y", "p", "--encoding", "cp1250", "--nodata", 1000]
    run = slipmap("map", dem, "--inventory", slides, *flags, "--no-report", "--out", tmp_path / "out")
    assert run.exit_code == 0, run.output
    study = load_study(tmp_path / "out/study.toml")
    assert (study.dem.crs, study.dem.nodata, study.inventory.path.crs) == (None, 1000, "EPSG:3035")
    assert np.isnan(read_raster(tmp_path / "out/score.tif")).sum() == 4
    named = [
        "--crs",
        "slides.csv=EPSG:3035",
        "--x",
        f"{slides}=q",
        "--y",
        "p",
        "--units",
        "dem.tif=m",
        "--encoding",
        "cp1250",
    ]
    run = slipmap(
        "validate", tmp_path / "out/score.tif", "--inventory", slides, "--dem", dem, *named, "--out", tmp_path / "v"
    )
    assert json.loads((tmp_path / "v/summary.json").read_text())["landslides"]["used"] >= 199, run.output


def test_an_option_that_could_be_for_several_layers_is_asked_about(land):
    given = ["check", land.dem, "--factor", land.rainfall]
    assert "could be for one of 'dem.tif', 'rain.tif'" in slipmap(*given, "--crs", "EPSG:32634").output
    assert "Did you mean 'rain.tif'?" in slipmap(*given, "--nodata", "rian.tif=0").output


def test_a_seabed_of_both_signs(land, tmp_path):
    coast = write_raster(tmp_path / "coast.tif", land.heights - 1050)
    assert "--positive up" in slipmap("check", coast, "--bathymetry").output
    assert slipmap("check", coast, "--bathymetry", "--positive", "up").exit_code == 0


def test_a_study_without_a_dem_needs_no_file(land, tmp_path):
    factors = ["--factor", land.rainfall, "--factor", land.geology, "--kind", "geology=categorical"]
    assert slipmap("map", *factors, "--inventory", land.slides, "--no-report", "--out", tmp_path).exit_code == 0
    clean = map_susceptibility(land.full_study(dem=None, factors={"rain": land.rainfall, "geology": land.geology}))
    assert np.array_equal(read_raster(tmp_path / "score.tif"), read_raster(clean.files["score"]))
    assert "nothing to map" in slipmap("check").output


def test_windows_does_not_expand_a_quoted_pattern(monkeypatch):
    calls = []
    monkeypatch.setattr("slipmap.cli.app.app", lambda **options: calls.append(options))
    monkeypatch.setattr("slipmap.cli.app.quick_process", contextlib.nullcontext)
    main()
    assert calls == [{"windows_expand_args": False}]
    assert "windows_expand_args" in inspect.signature(typer.main.get_command(app).main).parameters
