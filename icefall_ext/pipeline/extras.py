"""The optional parts of an installation."""

import subprocess
import sys
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.pipeline.step import invocation

# The extras that a checkout installs by itself, and the level of local/setup.sh that has each.
ON_FIRST_NEED = {"lhotse": "neural", "neural": "neural", "pretrained": "pretrained"}
STDERR = 2  # sys.stderr has no descriptor in a notebook


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse to go on without these modules. A checkout's commands first install their extra."""
    has_setup = extra in ON_FIRST_NEED and Path(sys.prefix) == ROOT / ".venv"
    setup = [str(ROOT / "local/setup.sh"), ON_FIRST_NEED.get(extra, extra)]
    if has_setup and invocation.may_install:
        # Finding the modules would prove nothing: another job may be halfway through installing.
        if subprocess.run(setup, stdout=STDERR).returncode:
            raise UserError(f"{purpose} needs the extra [{extra}], which could not be installed.")
        invalidate_caches()
    if missing := [module for module in modules if find_spec(module) is None]:
        remedy = f"Install icefall-ext again with the extra [{extra}]."
        if has_setup:
            remedy = f"To install the extra [{extra}], run {' '.join(setup)}."
        raise UserError(f"{purpose} needs {' and '.join(missing)}. {remedy}")
