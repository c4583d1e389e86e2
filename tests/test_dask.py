import socket
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster

from landscapes import read_raster, slipmap
from slipmap import map_susceptibility, predict
from slipmap.pipeline.dask_cluster import ClusterExecutor
from slipmap.pipeline.reach import terrain


@pytest.fixture
def cluster():
    """A scheduler on loopback, and two workers that are processes of their own and are not restarted."""
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as scheduler:
        options = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, *options]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(scheduler) as client:
                client.wait_for_workers(2, timeout=60)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_runs_every_stage_and_gives_the_local_rasters(land, cluster, tmp_path, monkeypatch):
    """Also when a worker is killed, and when the workers cannot see the result's folder."""
    address, workers = cluster
    soil = {"cohesion": [0, 8], "friction_angle": 30, "soil_depth": 2, "unit_weight": 18, "saturation": 0.5}
    more = {"run": {"tile_size": 32}, "stability": soil, "reach": {"angle": [40, 50]}}
    study = land.study(factors=land.study().factors | {"road": {"distance_to": land.road}}, **more)
    study = study.with_changes(output={"slope_units": True})
    monkeypatch.setattr(terrain.ReachTerrain, "cores", lambda own, *_: own.grid.window.split(70, 80))
    local, stages, sent = map_susceptibility(study), [], set()
    submit = ClusterExecutor.submit
    monkeypatch.setattr(ClusterExecutor, "submit", lambda *given: sent.add(stages[-1]) or submit(*given))

    def kill_one(stage, done, total):
        stages.append(stage)
        if stage == "Mapping" and done == total // 3:
            workers[0].kill()

    survived = map_susceptibility(study, executor=address, progress=kill_one)
    assert workers[0].poll() is not None
    applied = predict(local, study, executor=address, progress=kill_one)
    assert sent == {
        *("Measuring the area", "Sampling the factors", "Mapping", "Following the landslides", "Mapping reach"),
        *("Factor of safety", "Writing the units", "Mapping the change"),
    }
    assert np.array_equal(applied.raster("reach_score"), local.raster("reach_score"))
    assert np.all(applied.raster("change") == 1)

    monkeypatch.setattr(ClusterExecutor, "can_read", lambda *_: False)
    assert slipmap("map", local.folder / "study.toml", "--scheduler", address, "--out", tmp_path).exit_code == 0
    rasters = set(local.folder.glob("*.tif"))
    assert {"score.tif", "reach.tif"} < {path.name for path in rasters}
    for folder in (tmp_path, survived.folder):
        for path in rasters:
            assert np.array_equal(read_raster(path), read_raster(folder / path.name))


def test_a_scheduler_that_does_not_answer(land, tmp_path):
    with socket.socket() as held:  # A port of our own, on which nothing listens.
        held.bind(("127.0.0.1", 0))
        run = slipmap(
            "map", land.dem, "--scheduler", f"tcp://127.0.0.1:{held.getsockname()[1]}", "--out", tmp_path / "out"
        )
    assert run.exit_code == 2 and "No Dask scheduler answers" in run.output and not (tmp_path / "out").exists()


def test_a_scheduler_without_workers(land, tmp_path):
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as scheduler:
        assert (
            "has no workers"
            in slipmap("map", land.dem, "--scheduler", scheduler.scheduler_address, "--out", tmp_path).output
        )
