"""The optional parts of an installation."""

import subprocess
import sys
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.installation import ROOT

ON_FIRST_NEED = ("neural", "pretrained")
STDERR = 2  # sys.stderr has no descriptor in a notebook


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse to go on without these modules. A checkout first installs their extra."""
    if extra in ON_FIRST_NEED and Path(sys.prefix) == ROOT / ".venv":
        # Finding the modules would prove nothing: another job may be halfway through installing.
        if subprocess.run([ROOT / "local/setup.sh", extra], stdout=STDERR).returncode:
            raise UserError(f"{purpose} needs the extra [{extra}], which could not be installed.")
        invalidate_caches()
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UserError(
            f"{purpose} needs {' and '.join(missing)}. "
            f"Install icefall-ext again with the extra [{extra}]."
        )
