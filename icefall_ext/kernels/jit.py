"""These decorators compile every numba kernel, and keep its machine code on disk.

A kernel is compiled again when its file changes, or any of the package's files that it imports.
Only compiling imports numba, so a file of kernels must not: it casts with numpy's types.
"""

import inspect
import os
import pickle
import re
import sys
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import xxhash

from icefall_ext.kernels.machine_code import MachineCode, compiled, linked, toolchain
from icefall_ext.pipeline import console
from icefall_ext.pipeline.code import source_digest
from icefall_ext.pipeline.files import replace_bytes
from icefall_ext.pipeline.fingerprints import joint_digest
from icefall_ext.pipeline.installation import PACKAGE

LANES = 32  # the floats in a vector of ``simd``
TILE = 8  # the rows and columns that ``simd`` transposes at once
F = TypeVar("F", bound=Callable[..., object])
_IMPORT = re.compile(rb"(?m)^from icefall_ext\.([\w.]+) import (\([^)]*\)|.*)")
_loading = threading.Lock()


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
    return joint_digest(map(source_digest, files))


def _kind(value: Any) -> Hashable:
    """Return what numba's type of an argument follows from."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return value.dtype, value.ndim, layout, flags.writeable
    if isinstance(value, tuple):
        return type(value), getattr(value, "_fields", ()), *map(_kind, value)
    if value is None or isinstance(value, (int, float, complex, str, np.number, np.bool_)):
        return cast(Hashable, type(value))
    raise TypeError(f"a kernel takes arrays, numbers and tuples of them, not {type(value)}.")


def _cache_folders(source: str) -> list[Path]:
    """Return the places for the kernels of a file. The first that can be written counts."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen)]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return [Path(source).parent / "__pycache__", Path(home) / "icefall-ext/kernels"]


@cache
def _warn_once_of_no_cache() -> None:
    console.warn(
        "no folder for compiled kernels can be written, so each step compiles them again. "
        "To save that time, set NUMBA_CACHE_DIR to a folder of your own."
    )


class _Kernel:
    """Python and other kernels call this as they would a function of ``numba.njit``."""

    def __init__(self, function: Any, **options: Any) -> None:
        update_wrapper(self, function)
        self.py_func, self._options = function, options
        self._source = function.__code__.co_filename
        self._sources_digest = _sources_digest(self._source)
        self._dispatchers: list[Any] = []  # numba refers to them weakly.
        self._linked: dict[Hashable, Callable[..., Any]] = {}

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)

    def __repr__(self) -> str:
        closure = [cell.cell_contents for cell in self.py_func.__closure__ or ()]
        return f"<kernel {self.py_func.__qualname__} {closure}>"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords or len(arguments) != self.py_func.__code__.co_argcount:
            bound = inspect.signature(self.py_func).bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = bound.args
        kinds = tuple(map(_kind, arguments))
        if kinds not in self._linked:
            with _loading:
                if kinds not in self._linked:
                    code, module = self._code(kinds, arguments), sys.modules[self.__module__]
                    self._linked[kinds] = linked(code, module, self.py_func.__name__)
        return self._linked[kinds](*arguments)

    @cached_property
    def _numba_type_(self) -> Any:
        """numba asks for this when a kernel calls this one, which needs no way in from Python."""
        import numba

        return numba.typeof(self._dispatcher(no_cpython_wrapper=True))

    def _dispatcher(self, **options: Any) -> Any:
        import numba

        common = {"error_model": "numpy", "no_cfunc_wrapper": True}
        self._dispatchers.append(numba.njit(**common, **self._options, **options)(self.py_func))
        return self._dispatchers[-1]

    def _code(self, kinds: Hashable, arguments: tuple[Any, ...]) -> MachineCode:
        """Read the machine code for these arguments from the cache, or compile and store it."""
        identity = self.__module__, self.py_func.__code__.co_firstlineno, self, self._options, kinds
        name = f"{self.py_func.__name__}.{joint_digest([repr(identity), toolchain()])}.kernel"
        paths = [folder / name for folder in _cache_folders(self._source)]
        for path in paths:
            with suppress(OSError):
                check, _, content = path.read_bytes().partition(b" ")
                if check == self._check(content):
                    return cast(MachineCode, pickle.loads(content))
        with console.aside(f"compiling the kernel {self.py_func.__name__.strip('_')}, only once"):
            code = compiled(self._dispatcher(nogil=True), arguments)
        content = pickle.dumps(code)
        for path in paths:
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                replace_bytes(path, self._check(content) + b" " + content)
                return code
        _warn_once_of_no_cache()
        return code

    def _check(self, content: bytes) -> bytes:
        """Return a digest that tells stored code from that of other sources, and from damage."""
        return xxhash.xxh3_128_hexdigest(self._sources_digest.encode() + content).encode()


def kernel(function: F) -> F:
    """Compile a function once, cache it on disk if possible, and let it run without the GIL."""
    return cast(F, _Kernel(function))


def reducing_kernel(function: F) -> F:
    """Compile a kernel whose sums may be vectorised. Their order is fixed for each processor."""
    return cast(F, _Kernel(function, fastmath=dict.fromkeys(["reassoc", "contract", "nsz"], True)))


def subroutine(function: F) -> F:
    """Compile a function that inner loops call. It must allocate nothing, as ``inlined``."""
    return cast(F, _Kernel(function, _nrt=False))


def inlined(function: F) -> F:
    """Compile part of an inner loop. It must allocate nothing, as it counts no references."""
    return cast(F, _Kernel(function, forceinline=True, _nrt=False))
