"""Kernels run whether or not their compiled code can be kept."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT, write

KERNELS = """
from icefall_ext.kernels.jit import kernel, reducing_kernel

print(kernel(lambda x: x + 1)(1), reducing_kernel(lambda x: x * 3)(1))
"""


def run_without_cache_folders(**variables):
    """Files stand where the folders would be, since permissions do not stop root."""
    write("__pycache__", "")
    home = str(Path(write("home", "")).absolute())
    places = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": "", "PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [sys.executable, write("kernels.py", KERNELS)],
        env=os.environ | places | variables,
        capture_output=True,
        text=True,
    )


def test_a_read_only_installation_and_home_give_one_warning():
    done = run_without_cache_folders()
    assert (done.returncode, done.stdout) == (0, "2 3\n")
    (warning,) = done.stderr.splitlines()
    assert "set NUMBA_CACHE_DIR" in warning


def test_the_folder_that_the_warning_asks_for_is_used():
    done = run_without_cache_folders(NUMBA_CACHE_DIR="cache")
    assert (done.stdout, done.stderr) == ("2 3\n", "")
    assert len(list(Path("cache").rglob("*.nbc"))) == 2
