"""These decorators compile every numba kernel.

numba's cache notices edits only to a kernel's own file. So a kernel calls kernels of its own file
and the intrinsics of ``simd``, and nothing else; after editing ``simd``, delete ``__pycache__``.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from icefall_ext.pipeline import console

F = TypeVar("F", bound=Callable[..., object])


class _Cache(FunctionCache):
    """This cache loads compiled code with numba's runtime alone.

    numba's own cache first imports the rest of its compiler and scipy.linalg, for 0.2 s a step.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


@cache
def _warn_once_of_no_cache() -> None:
    console.warn(
        "no folder for compiled kernels can be written, so each step compiles them again. "
        "To save that time, set NUMBA_CACHE_DIR to a folder of your own."
    )


def _cached(function: F, **options: Any) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # the installation and the home directory are both read-only
        _warn_once_of_no_cache()
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile a function once, cache it on disk if possible, and let it run without the GIL."""
    return _cached(function)


def reducing_kernel(function: F) -> F:
    """Compile a kernel whose sums may be vectorised. Their order is fixed for each processor."""
    return _cached(function, fastmath={"reassoc", "contract", "nsz"})


def inlined(function: F) -> F:
    """Compile part of an inner loop. It must allocate nothing, as it counts no references."""
    compiled = numba.njit(forceinline=True, _nrt=False, error_model="numpy")
    return cast(F, compiled(function))
