"""The optional parts of an installation."""

import subprocess
import sys
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.installation import ROOT


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """A checkout's own environment gets the extra when it is first needed."""
    missing = [module for module in modules if find_spec(module) is None]
    if not missing:
        return
    if extra != "pretrained" or Path(sys.prefix) != ROOT / ".venv":
        raise UserError(
            f"{purpose} needs {' and '.join(missing)}. "
            f"Install icefall-ext again with the extra [{extra}]."
        )
    if subprocess.run([ROOT / "local/setup.sh", extra], stdout=sys.stderr).returncode:
        raise UserError(f"{purpose} needs {' and '.join(missing)}, which could not be installed.")
    invalidate_caches()
