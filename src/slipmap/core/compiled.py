"""The one way in which kernels are compiled."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import numba
from numba.core import event
from numpy.typing import NDArray

from slipmap.core.kernel_cache import KernelCache

type Array = NDArray[Any]
type Function = Callable[..., Any]

# No C code calls a kernel, and a wrapper for that would take a tenth of the time to compile.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL; tiles are threaded, kernels are not.

    There is no fast-math, so that a cell gets the same bits wherever in a tile it lies.
    """
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No cache folder is writable: compile on every run.
        compiled._cache = KernelCache(function)
    return compiled


def when_compiling(tell: Callable[[], None]) -> AbstractContextManager[Any]:
    """Within this block, `tell` is called the first time that a kernel is compiled and not found in the cache."""

    class Listener(event.Listener):
        has_told = False

        def on_start(self, _: Any) -> None:
            if not self.has_told:
                self.has_told = True
                tell()

        def on_end(self, _: Any) -> None:
            """Only the start matters."""

    return event.install_listener("numba:compile", Listener())


def inlined(function: Function) -> Function:
    """Compile a helper into the kernels that call it, so that their loops can be vectorised."""
    return numba.njit(**_OPTIONS, inline="always")(function)
