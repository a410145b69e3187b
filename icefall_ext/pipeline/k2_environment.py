"""k2's wheels are tied to one torch build, so a checkout keeps it in a second environment."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.pipeline.step import invocation


def require_k2() -> None:
    """Return if this Python has a working k2. Otherwise a command starts again in one that has."""
    spec = find_spec("k2")
    if spec and spec.origin:
        _require_matching_torch(Path(spec.origin).parent)
        return
    environment = ROOT / ".venv-k2"
    can_install = invocation.may_install and (ROOT / "local/setup.sh").exists()
    if not can_install or Path(sys.prefix) == environment:
        raise UserError(
            f"k2 is not installed for {sys.executable}. Install the k2 wheel that matches your "
            "torch (https://k2-fsa.github.io/k2/installation), or use --engine native."
        )
    if subprocess.run([ROOT / "local/setup.sh", "k2"], stdout=sys.stderr).returncode:
        raise UserError("k2's environment could not be installed. --engine native needs none.")
    sys.stdout.flush()
    python = str(environment / "bin/python")
    os.execv(python, [python, "-m", "icefall_ext", *sys.argv[1:]])


def _require_matching_torch(package: Path) -> None:
    """Compare the versions in k2's files, since importing a mismatched k2 can end the process."""
    from importlib.metadata import PackageNotFoundError, version

    source = "".join(path.read_text() for path in package.glob("torch_version.py"))
    source += (package / "__init__.py").read_text()
    built_for = re.search(r"k2_torch_version = ['\"](\d+\.\d+\.\d+)", source)
    try:
        installed = version("torch").partition("+")[0]
    except PackageNotFoundError:
        installed = "none"
    if built_for and built_for[1] != installed:
        raise UserError(
            f"this k2 was built for torch {built_for[1]}, and the installed torch is {installed}. "
            "Install the matching wheel of either."
        )
