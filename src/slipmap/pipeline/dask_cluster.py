"""Runs tile tasks on a Dask cluster."""

import os
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slipmap.core.codes import Code
from slipmap.core.errors import InputError
from slipmap.io.raster.gdal_state import gdal_cache
from slipmap.version import __version__

_PATIENCE_SECONDS = 5
_WORKER_GDAL_CACHE_BYTES = 64 << 20  # For each thread.


class ClusterExecutor(Executor):
    """Sends each stage's task, which holds the source and the model, once and not with every tile."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._task: Any = None
        self._sent: Any = None

    def submit(self, task: Callable[..., Any], /, *items: Any, **_: Any) -> Future[Any]:
        if task is not self._task:
            # Unlike scattered data, the result of a task is made again if its worker dies.
            self._task, self._sent = task, self._client.submit(pickle.loads, pickle.dumps(task), pure=False)
        return self._executor.submit(_call, self._sent, *items)

    def can_read(self, folder: Path) -> bool:
        """Whether every worker sees the folder. Windows could not then move a file that a worker holds open."""
        return os.name != "nt" and all(self._client.run(os.path.isdir, str(folder)).values())


def _call(task: Callable[..., Any], *items: Any) -> Any:
    with gdal_cache(_WORKER_GDAL_CACHE_BYTES):
        return task(*items)


def _version() -> str:
    return __version__


@contextmanager
def connected(url: str) -> Iterator[tuple[ClusterExecutor, int]]:
    """An executor on the cluster, and how many threads its workers have."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In slipmap\'s folder, run: pip install ".[dask]"', Code.CLUSTER_FAILED
        ) from None
    try:
        client = Client(url, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answers at {url}. Check that one is running there, and give its address as "
            "tcp://HOST:8786.",
            Code.CLUSTER_FAILED,
            "executor",
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            versions = set(client.run(_version).values())
        except TimeoutError:
            raise InputError(
                f"The Dask scheduler at {url} has no workers. Start some: dask worker {url}", Code.CLUSTER_FAILED
            ) from None
        except ImportError:
            versions = {"none"}
        if versions != {__version__}:
            raise InputError(
                f"The workers at {url} have slipmap {', '.join(versions)}. Install {__version__} on all.",
                Code.CLUSTER_FAILED,
            )
        try:
            yield ClusterExecutor(client), sum(client.nthreads().values())
        except KilledWorker:
            raise InputError(
                "A tile killed every worker that tried it. Give the workers more memory.", Code.CLUSTER_FAILED
            ) from None
