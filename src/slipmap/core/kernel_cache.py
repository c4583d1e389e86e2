"""Numba's cache of compiled kernels, made safe against damage and against upgrades.

Numba notices only a change in a kernel's own file, and not one in a helper or a constant that was compiled into it.
"""

import glob
import hashlib
import os
import pickle
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from slipmap.version import __version__

_SHARED_SOURCES = ("core/compiled.py", "core/simd.py", "core/columns.py", "io/nodata.py")


@cache
def _release_stamp() -> str:
    """The version, and every file that holds compiled code or constants that such code uses."""
    package, digest = Path(__file__).parents[1], hashlib.sha256(__version__.encode())
    shared = [str(package / name) for name in _SHARED_SOURCES]
    for name in sorted(glob.glob(f"{glob.escape(str(package))}/**/*.py", recursive=True)):  # noqa: PTH207 (Quicker.)
        with open(name, "rb", buffering=0) as file:  # noqa: PTH123
            source = file.read()
        if b"\n@kernel" in source or b"\n@inlined" in source or os.path.normpath(name) in shared:
            digest.update(source)
    return digest.hexdigest()


def start_runtime() -> None:
    """Compile Numba's runtime while the caller goes on importing. LLVM releases the GIL, and Numba has its own lock."""
    threading.Thread(target=rtsys.initialize, args=(cpu_target.target_context,)).start()


class _KernelFiles(IndexDataCacheFile):
    """A file for each signature, which says what it was compiled from.

    Numba's own index is written before the code that it points to, so a second process could load an older release's.
    """

    def load(self, key: Any) -> Any:
        with suppress(FileNotFoundError):
            made_from, pickled = self._load_data(self._name(key))
            return pickle.loads(pickled) if made_from == self._made_from(key) else None

    def save(self, key: Any, data: Any) -> None:
        self._save_data(self._name(key), (self._made_from(key), self._dump(data)))

    def _made_from(self, key: Any) -> str:
        return repr((self._version, self._source_stamp, _release_stamp(), key))

    def _name(self, key: Any) -> str:
        signature_and_processor = repr(key[:2]).encode()
        return self._data_name(int(hashlib.sha256(signature_and_processor).hexdigest()[:8], 16))


class KernelCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _KernelFiles(self._cache_path, self._impl.filename_base, self._cache_file._source_stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that its compiler needs, which a cached kernel does without."""
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except MemoryError:
            raise
        except Exception:  # A damaged pickle fails in many ways. The kernel is compiled again.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs only the next run's time.
            super().save_overload(signature, compiled)
