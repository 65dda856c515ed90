"""The numba decorators that compile inner loops, and the limit on BLAS threads."""

import sys
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Array = NDArray[Any]
Item = Any  # one record of an array of records, whose fields a kernel reads as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

# Stands for log 0. Kernels are compiled on the promise that no value is infinite.
IMPOSSIBLE = -1e30


def kernel(function: Function, fastmath: bool | set[str] = True) -> Function:
    """Compile a loop on its first call, and keep the machine code for later runs if some folder can be written."""
    # Numba names a cache file after its function, and would notice edits only in that function's own module.
    function.__qualname__ += f"_{_fingerprint(function.__module__):08x}"
    compiler = partial(numba.njit, nogil=True, fastmath=fastmath, error_model="numpy", no_cfunc_wrapper=True)
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:  # numba found nowhere to keep it
        return cast(Function, compiler()(function))


@cache
def _fingerprint(module: str) -> int:
    """Return a checksum of a module's source, and of the constants and code that it imports from this package."""
    names = vars(sys.modules[module])
    constants = [value for value in names.values() if isinstance(value, int | float | np.generic | np.dtype)]
    origins = {getattr(value, "__module__", None) or "" for value in names.values() if callable(value)} - {module}
    imported = [_fingerprint(origin) for origin in sorted(origins) if origin.startswith("streamunits.")]
    return zlib.crc32(Path(names["__file__"]).read_bytes() + repr([constants, imported]).encode())


def ordered_kernel(function: Function) -> Function:
    """Like `kernel`, but do not let the compiler reorder floating-point arithmetic.

    Kernels that call each other are otherwise rounded differently when just compiled than when loaded.
    """
    return kernel(function, {"nnan", "ninf", "nsz"})


def inlined(function: Function) -> Function:
    """Compile a short helper so that it is inlined into each kernel that calls it."""
    return cast(Function, numba.njit(inline="always", fastmath=True, error_model="numpy")(function))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Return a context that limits BLAS to one thread, so that rounding does not depend on the number of cores.

    The matrix products in this package are too small to gain from more threads.
    """
    return _thread_pools().limit(limits=1, user_api="blas")
