"""Where a command writes, and what runs its work."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from slipmap.core.errors import InputError
from slipmap.core.tasks import Progress
from slipmap.io.archives import scratch_folder
from slipmap.io.formats import files_of
from slipmap.io.publish import publishing
from slipmap.pipeline.dask_cluster import ClusterExecutor
from slipmap.pipeline.findings import Findings
from slipmap.pipeline.runner import Runner, running
from slipmap.study.schema import Study

_USUAL_FILES = ("susceptibility.tif", "score.tif", "levels.csv", "summary.json", "study.toml", "model.npz")


@dataclass(frozen=True)
class Workspace:
    folder: Path
    staging: Path
    """Where files are written. They reach `folder` together, when the command ends well."""
    runner: Runner
    meanwhile: Callable[[Findings], None] = lambda _: None
    """Work on the start map's findings, for this thread to do while reach keeps only one core busy."""

    def reading_back(self, *others: Path) -> Workspace:
        """For work that reads the folder being written, and any `others`. It stays here unless workers see them."""
        executor = self.runner.executor
        if isinstance(executor, ClusterExecutor) and all(map(executor.can_read, (self.staging, *others))):
            return self
        return replace(self, runner=replace(self.runner, executor=self.runner.threads))


def folder_of(out: str | Path) -> Path:
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"'out' is a folder, and cannot be {out!r}. Give other arguments by name.", setting="out")
    return Path(out).expanduser().resolve()


@contextmanager
def open_workspace(
    study: Study, out: str | Path | None, overwrite: bool, executor: Executor | str | None, progress: Progress | None
) -> Iterator[Workspace]:
    folder = scratch_folder() if out is None else folder_of(out)
    inputs = [path for layer in study.layers for path in files_of(layer)]
    with (
        publishing(folder, overwrite, _USUAL_FILES, inputs) as staging,
        running(study.run, executor, progress) as runner,
    ):
        yield Workspace(folder, staging, runner)
