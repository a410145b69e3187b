"""These decorators compile every numba kernel.

A kernel is compiled again when its file changes, or any of the package's files that it imports.
"""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from icefall_ext.pipeline import console
from icefall_ext.pipeline.fingerprints import contents_digest
from icefall_ext.pipeline.installation import PACKAGE

F = TypeVar("F", bound=Callable[..., object])
_IMPORT = re.compile(rb"(?m)^from icefall_ext\.([\w.]+) import (\([^)]*\)|.*)")


@cache
def _imports(file: str) -> list[str]:
    """Return the package's files that a file imports. Parsing it would slow every step's start."""
    found = []
    for module, names in _IMPORT.findall(Path(file).read_bytes()):
        stem = f"{PACKAGE}/{module.decode().replace('.', '/')}"
        if Path(stem).is_dir():
            found += [f"{stem}/{name}.py" for name in re.findall(r"\w+", names.decode())]
        else:
            found.append(f"{stem}.py")
    # No kernel uses pipeline, which knows nothing of speech.
    return [f for f in found if not f.startswith(f"{PACKAGE}/pipeline/") and Path(f).is_file()]


@cache
def _sources_digest(file: str) -> str:
    files = [file]
    for path in files:  # The list grows as it is read.
        files += [new for new in _imports(path) if new not in files]
    return contents_digest(files)


class _Cache(FunctionCache):
    """This cache loads compiled code with numba's runtime alone.

    numba's own cache first imports the rest of its compiler and scipy.linalg, for 0.2 s a step.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # numba's own stamp is the size and time of the kernel's file alone.
        stamp = _sources_digest(function.__code__.co_filename)
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)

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
