"""Runs tasks on an executor, a bounded number at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

import rasterio
from threadpoolctl import threadpool_limits

from slipmap.core.tasks import Progress, core_count
from slipmap.io.raster.gdal_state import gdal_cache
from slipmap.pipeline.dask_cluster import connected
from slipmap.study.sections import RunSettings

_GDAL_CACHE_BYTES = 12 << 20  # GDAL's default, a share of all memory, would grow with the raster.
_MOST_GDAL_CACHE_BYTES = 400 << 20


@dataclass(frozen=True)
class Runner:
    executor: Executor
    threads: Executor
    """For work on the sample, which is not worth sending to another process."""
    workers: int
    tile_size: int
    progress: Progress | None = None

    def mapper[Item, Returned](
        self, stage: str
    ) -> Callable[[Callable[[Item], Returned], Sequence[Item]], Iterator[Returned]]:
        """A `map` on this machine's threads."""
        return partial(replace(self, executor=self.threads).run, stage)

    def caching_strips(self, bytes_per_row: int) -> AbstractContextManager[None]:
        """Let GDAL keep a band of tiles of compressed, striped rasters, or each tile would unpack them again."""
        return gdal_cache(min(self.workers * (self.tile_size + 64) * bytes_per_row, _MOST_GDAL_CACHE_BYTES))

    def announce(self, stage: str, done: int = 0, total: int = 1) -> None:
        if self.progress:
            self.progress(stage, done, total)

    def run[Item, Returned](
        self,
        stage: str,
        task: Callable[[Item], Returned],
        items: Sequence[Item],
        meanwhile: Callable[[], None] | None = None,
    ) -> Generator[Returned]:
        """What the task returns for each item, in order. `meanwhile` is called once the first tasks are under way."""
        pending: deque[Future[Returned]] = deque()
        self.announce(stage, 0, len(items))
        try:
            for done in range(len(items)):
                for item in items[done + len(pending) : done + self.workers + 2]:
                    pending.append(self.executor.submit(task, item))
                if meanwhile and done == 0:
                    meanwhile()
                yield pending.popleft().result()
                self.announce(stage, done + 1, len(items))
        finally:
            # No task may still be reading when the files are closed.
            wait([future for future in pending if not future.cancel()])


@contextmanager
def running(settings: RunSettings, executor: Executor | str | None, progress: Progress | None) -> Iterator[Runner]:
    """A runner on the given executor or Dask scheduler's address, or else on a thread for each core."""
    workers = settings.workers or core_count()
    with ExitStack() as stack:
        stack.enter_context(rasterio.Env())
        stack.enter_context(gdal_cache(_GDAL_CACHE_BYTES))
        # The matrices here are small, and BLAS threads would make their last bits depend on the machine.
        stack.enter_context(threadpool_limits(1, "blas"))
        threads = stack.enter_context(ThreadPoolExecutor(workers))
        if isinstance(executor, str):
            executor, remote = stack.enter_context(connected(executor))
            # Larger tiles, and more of them under way, hide the network's delays.
            yield Runner(executor, threads, 2 * remote, 2 * settings.tile_size, progress)
        else:
            yield Runner(executor or threads, threads, workers, settings.tile_size, progress)
