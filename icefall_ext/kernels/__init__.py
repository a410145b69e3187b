"""This package holds the building blocks of the numba kernels.

Its module ``simd`` needs numba, so it is loaded only when a kernel that uses it is compiled.
"""

import sys
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import TYPE_CHECKING

if not TYPE_CHECKING:
    _spec = find_spec(f"{__name__}.simd")
    _spec.loader = LazyLoader(_spec.loader)
    simd = sys.modules[_spec.name] = module_from_spec(_spec)
    _spec.loader.exec_module(simd)
