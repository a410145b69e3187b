"""How every kernel is compiled.

numba's cache notices edits only to a kernel's own file. So a kernel calls kernels of its own file
and the intrinsics of ``simd``, and nothing else; after editing ``simd``, delete ``__pycache__``.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compiled once, cached on disk, and free of the GIL."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def reducing_kernel(function: F) -> F:
    """A kernel whose sums may be reordered into vectors. The order is fixed for a processor."""
    fast = {"reassoc", "contract", "nsz"}
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fast)
    return cast(F, compiled(function))


def inlined(function: F) -> F:
    """A piece of a kernel's inner loop. It may allocate nothing, and so counts no references."""
    compiled = numba.njit(forceinline=True, _nrt=False, error_model="numpy")
    return cast(F, compiled(function))
