import signal
import subprocess
import sys
from pathlib import Path

import pytest

from landscapes import slipmap
from slipmap import InputError, map_susceptibility
from slipmap.io.publish import publishing

pytestmark = pytest.mark.usefixtures("without_resamples")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def earlier(land, tmp_path):
    map_susceptibility(
        land.study(model={"method": "ocure", "sample_size": 1000}, validation={"repeats": 1}), tmp_path / "out"
    )
    (tmp_path / "out/my notes.txt").write_text("mine")
    return tmp_path / "out", contents(tmp_path / "out")


def rerun(land, folder, prelude, *flags):
    code = f"import os, signal, sys\n{prelude}\nfrom slipmap.cli.app import main\nmain()"
    command = [sys.executable, "-c", code, "map", land.dem, "--out", folder, "--overwrite", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_overwrite_is_needed_and_replaces_only_slipmaps_files(land, earlier):
    folder, before = earlier
    assert "--overwrite" in slipmap("map", land.dem, "--out", folder).output and contents(folder) == before
    assert slipmap("map", land.dem, "--out", folder, "--overwrite").exit_code == 0
    assert (folder / "my notes.txt").read_text() == "mine" and not (folder / "clusters.tif").exists()


@pytest.mark.usefixtures("without_figures")
def test_neither_an_input_nor_a_strangers_file_is_replaced(land, earlier, tmp_path):
    folder, before = earlier
    run = slipmap("map", land.dem, "--factor", folder / "score.tif", "--out", folder, "--overwrite")
    assert run.exit_code == 2 and "is an input" in run.output and contents(folder) == before
    for name in ("study.toml", "caution.tif"):
        (tmp_path / name[:5]).mkdir()
        (tmp_path / name[:5] / name).write_text("mine")
        run = slipmap("map", land.dem, "--out", tmp_path / name[:5], "--overwrite")
        assert "did not write" in run.output and contents(tmp_path / name[:5]) == {Path(name): b"mine"}


@pytest.mark.parametrize("stage", ["Sampling the factors", "Mapping", "Writing the maps"])
def test_an_interrupt_leaves_the_earlier_result(land, earlier, stage):
    def interrupt(now, done, total):
        if now == stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        map_susceptibility(land.study(), earlier[0], overwrite=True, progress=interrupt)
    assert contents(earlier[0]) == earlier[1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
@pytest.mark.parametrize("limit", [10_000, 500_000])
def test_a_full_disk_leaves_the_earlier_result(land, earlier, limit):
    run = rerun(land, earlier[0], f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))")
    assert run.returncode == 2 and "Cannot write the result" in run.stderr and "Traceback" not in run.stderr
    assert contents(earlier[0]) == earlier[1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
@pytest.mark.parametrize("renames", [0, 6, -5])
def test_a_kill_even_amid_the_swap_is_undone_by_the_next_run(land, earlier, renames):
    """A negative count lets all the earlier files move out, and some new ones in."""
    folder, before = earlier
    renames = renames if renames >= 0 else len(before) + 2 - renames
    prelude = (
        f"import pathlib; left = iter(range({renames})); replace = pathlib.Path.replace\n"
        "pathlib.Path.replace = lambda *paths: "
        "replace(*paths) if next(left, None) is not None else os.kill(os.getpid(), signal.SIGKILL)"
    )
    assert rerun(land, folder, prelude, "--no-report").returncode == -signal.SIGKILL
    assert any(folder.glob(".*/emptied")) == (renames > 6)
    assert "--overwrite" in slipmap("map", land.dem, "--out", folder).output
    assert contents(folder) == before


def test_a_file_held_open_elsewhere_leaves_the_earlier_result(land, earlier, monkeypatch):
    folder, replace = earlier[0], Path.replace

    def as_on_windows(path, target):
        if path == folder / "susceptibility.tif":
            raise PermissionError(13, "The file is in use by another process")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(InputError, match="close any program"):
        map_susceptibility(land.study(), folder, overwrite=True)
    assert contents(folder) == earlier[1]


def test_two_runs_into_one_folder_do_not_mix(land, tmp_path):
    with publishing(tmp_path, False, []) as staging:
        (staging / "first.txt").write_text("first")
        assert "Another run" in rerun(land, tmp_path, "").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == [".slipmap-files.json", "first.txt"]
