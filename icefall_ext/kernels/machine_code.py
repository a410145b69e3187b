"""Take a kernel's machine code out of numba, and run it in a process that has not imported numba.

Importing numba and starting its runtime takes longer than many a step. The code that it compiles
needs only three of its C extensions, and LLVM's linker. This module holds all that we know of
numba's inner workings, for the versions that pyproject.toml allows.
"""

import builtins
import ctypes
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from icefall_ext.pipeline.fingerprints import content_digest

# Compiled code gets classes and exceptions from pickles, and numba's function for that imports it.
# This one runs no Python code, so a Ctrl-C cannot strike while a result is half built.
_UNPICKLE = """
@icefall_ext_unpickle = external global i8
declare i8* @PyBytes_FromStringAndSize(i8*, i64)
declare i8* @PyObject_CallFunctionObjArgs(i8*, ...)
declare void @Py_DecRef(i8*)
define i8* @numba_unpickle(i8* %data, i32 %size, i8* %digest) {
  %length = sext i32 %size to i64
  %bytes = call i8* @PyBytes_FromStringAndSize(i8* %data, i64 %length)
  %value = call i8* (i8*, ...) @PyObject_CallFunctionObjArgs(
    i8* @icefall_ext_unpickle, i8* %bytes, i8* null)
  call void @Py_DecRef(i8* %bytes)
  ret i8* %value
}
"""
_unpickle = cache(pickle.loads)


class MachineCode(NamedTuple):
    """This is a kernel for one list of argument types."""

    objects: list[bytes]  # the object files
    entry: str  # the symbol of the function that Python calls
    # The Python objects that the code uses, by their table's symbol. The entry's are first.
    constants: dict[str, list[object]]
    calls_svml: bool  # Where Intel's library of that name is installed, numba uses and loads it.


def compiled(dispatcher: Any, arguments: tuple[Any, ...]) -> MachineCode:
    """Compile a function of ``numba.njit`` for the types of these arguments."""
    import numba

    signature = tuple(map(numba.typeof, arguments))
    dispatcher.compile(signature)
    result = dispatcher.overloads[signature]
    if result.library.has_dynamic_globals:
        raise TypeError(f"{dispatcher} uses a large global array, which must be an argument.")
    _, _, (code, _) = result.library.serialize_using_object_code()
    environments = [result.environment, *result._find_referenced_environments()]
    constants = {found.env_name: list(found.consts) for found in environments}
    entry = result.fndesc.llvm_cpython_wrapper_name
    return MachineCode([code, _unpickler()], entry, constants, numba.config.USING_SVML)


def linked(code: MachineCode, module: ModuleType, name: str) -> Callable[..., Any]:
    """Return the code as a function. It trusts its arguments to have the right types."""
    if code.calls_svml:
        import_module("numba")
    llvm, functions = _llvm(), _extension("_dynfunc")
    nothing = llvm.parse_assembly("")
    engine = llvm.create_mcjit_compiler(nothing, _target_machine())
    engine.remove_module(nothing)
    for content in code.objects:
        engine.add_object_file(llvm.ObjectFileRef.from_data(content))
    engine.finalize_object()
    environments = []
    for symbol, constants in code.constants.items():
        environments.append(environment := functions.Environment(vars(module)))
        environment.consts.extend(constants)
        if address := engine.get_global_value_address(symbol):
            ctypes.c_void_p.from_address(address).value = id(environment)
    entry, kept = engine.get_function_address(code.entry), (engine, environments)
    function: Callable[..., Any] = functions.make_function(
        module, name, "", entry, environments[0], kept
    )
    return function


@cache
def toolchain() -> str:
    """Return all that machine code depends on, besides its source and its arguments' types."""
    llvm = _llvm()
    settings = {k: v for k, v in os.environ.items() if k.startswith("NUMBA_") and "CACHE" not in k}
    versions = content_digest(_numba_folder() / "_version.py"), np.__version__, sys.version
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return repr([versions, llvm.llvm_version_info, processor, sorted(settings.items())])


@cache
def _llvm() -> Any:
    """Start LLVM, and tell it of the C functions that numba's code calls."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    memory, helpers = _extension("core.runtime._nrt_python"), _extension("_helperlib")
    memory.memsys_use_cpython_allocator()
    for name, address in memory.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
    for name, address in (helpers.c_helpers | _extension("_dynfunc").c_helpers).items():
        llvm.add_symbol(f"numba_{name}", address)
    for name, value in vars(builtins).items():
        if isinstance(value, type) and issubclass(value, BaseException):
            llvm.add_symbol(f"PyExc_{name}", id(value))
    llvm.add_symbol("icefall_ext_unpickle", id(_unpickle))
    return llvm


def _target_machine() -> Any:
    return _llvm().Target.from_default_triple().create_target_machine(jit=True)


@cache
def _unpickler() -> bytes:
    return bytes(_target_machine().emit_object(_llvm().parse_assembly(_UNPICKLE)))


@cache
def _numba_folder() -> Path:
    spec = find_spec("numba")
    assert spec and spec.origin
    return Path(spec.origin).parent


@cache
def _extension(name: str) -> Any:
    """Load one of numba's C extensions without the package around it."""
    if (full_name := f"numba.{name}") in sys.modules:
        return sys.modules[full_name]
    spec = PathFinder.find_spec(full_name, [str(_numba_folder().joinpath(*name.split(".")[:-1]))])
    assert spec
    return module_from_spec(spec)
