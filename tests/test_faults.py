"""A damaged file, a full memory or a stale cache ends in a message or is mended, and never in a traceback."""

import contextlib
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import slipmap as package
from landscapes import slipmap
from slipmap import InputError, load_study, map_susceptibility, open_result
from slipmap.cli.app import main
from slipmap.models.saving import load_model
from slipmap.study.files import study_text

pytestmark = pytest.mark.usefixtures("without_resamples")


@pytest.fixture(scope="module")
def result(land):
    return map_susceptibility(land.study())


@pytest.mark.parametrize("name", ["model.npz", "samples.npz"])
def test_any_damage_to_a_stored_file_is_an_input_error(result, tmp_path, name):
    folder, rng = shutil.copytree(result.folder, tmp_path / "copy"), np.random.default_rng(0)
    whole, refused = (result.folder / name).read_bytes(), 0
    for at in [*rng.integers(0, len(whole), 30), *rng.integers(len(whole) - 1500, len(whole), 30)]:
        (folder / name).write_bytes(whole[:at] + rng.bytes(20) + whole[at + 20 :] if at % 4 else whole[:at])
        try:
            load_model(folder / name) if name == "model.npz" else open_result(folder).samples
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused > 40


@pytest.mark.parametrize(
    ("fault", "status", "words"), [(MemoryError(), 2, "not enough memory"), (EOFError("x"), 1, "EOFError")]
)
def test_a_fault_ends_in_a_message_and_keeps_the_earlier_result(
    land, result, monkeypatch, capsys, fault, status, words
):
    def fail(*_):
        raise fault

    before = (result.folder / "summary.json").read_bytes()
    monkeypatch.delenv("SLIPMAP_DEBUG")
    monkeypatch.setattr("slipmap.pipeline.mapping.map_tables", fail)
    monkeypatch.setattr("slipmap.cli.app.quick_process", contextlib.nullcontext)
    monkeypatch.setattr(sys, "argv", ["slipmap", "map", str(land.dem), "--out", str(result.folder), "--overwrite"])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert stopped.value.code == status and words in capsys.readouterr().err
    assert (result.folder / "summary.json").read_bytes() == before


def test_the_cache_of_kernels_survives_damage_and_an_upgrade(tmp_path):
    copy = shutil.copytree(
        Path(package.__file__).parent, tmp_path / "slipmap", ignore=shutil.ignore_patterns("__pycache__")
    )
    script = (
        "import numpy as np; from slipmap.io.raster.reader import _blank; a = np.array([1e20]); _blank(a, 0.0); "
        "print(a[0], sum(_blank.stats.cache_hits.values()))"
    )

    def run():
        options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
        return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **options).stdout.split()

    assert (run(), run()) == (["1e+20", "0"], ["1e+20", "1"])
    (cached,) = (tmp_path / "cache").rglob("*.nbc")
    cached.write_bytes(cached.read_bytes()[:100])
    assert (run(), run()) == (["1e+20", "0"], ["1e+20", "1"])
    constants = copy / "io/nodata.py"  # The kernel's own file stays as it is.
    constants.write_text(constants.read_text().replace("LARGEST_VALUE = 1e30", "LARGEST_VALUE = 1e10"))
    assert run() == ["nan", "0"]


def test_a_rerun_in_place_keeps_the_users_comments(result, tmp_path):
    map_susceptibility(result.study, tmp_path)
    path = tmp_path / "study.toml"
    text = path.read_text().replace("seed = 0", "seed = 0  # as agreed").replace("[model]", "# Ask Ana.\n[model]")
    path.write_text(f"# Für den Kunden\n{text}", encoding="utf-8")
    assert slipmap("map", path, "--seed", 3, "--zones", "--out", tmp_path, "--overwrite").exit_code == 0
    again = path.read_text(encoding="utf-8")
    assert all(line in again for line in ("# Für den Kunden\n", "seed = 3  # as agreed", "# Ask Ana.\n[model]"))
    assert load_study(path).output.zones and load_study(path).factors == result.study.factors


def test_a_study_in_short_forms_is_rerun_in_place_with_its_comments(land, result, tmp_path):
    map_susceptibility(result.study, tmp_path)
    lines = [
        "# Top.",
        f"dem = '{land.dem}'  # From the survey.",
        'title = """Lot #4\n[draft]"""',
        "terrain = [",
        "  'slope',  # The main one.",
        "]",
        "model.levels = 4  # As prescribed.",
        f"factors.'my rain' = '{land.rainfall}'  # 2020 only.",
        "output = {report = false}",
        "# The end.",
    ]
    (tmp_path / "study.toml").write_text("\n".join(lines))
    again = map_susceptibility(tmp_path / "study.toml", tmp_path, overwrite=True)
    text = (tmp_path / "study.toml").read_text()
    assert tomllib.loads(text) == tomllib.loads(study_text(again.study, tmp_path))
    assert again.study.title == "Lot #4\n[draft]" and text.startswith("# Top.") and text.endswith("# The end.\n")
    kept = (
        "# From the survey.",
        "# The main one.",
        "levels = 4  # As prescribed.",
        '[factors."my rain"]  # 2020 only.',
    )
    assert all(text.count(one) == 1 for one in kept)
