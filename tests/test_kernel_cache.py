"""Kernels run from their stored code without numba, and also if no code can be kept."""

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
    assert len(list(Path("cache").rglob("*.kernel"))) == 2


STORED = """
import sys
from typing import NamedTuple
import numpy as np
from icefall_ext.kernels.jit import kernel

class Pair(NamedTuple):
    values: np.ndarray
    total: float

@kernel
def _sum(values):
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total

@kernel
def summed(pair, scale=2):
    if scale < 0:
        raise ValueError("negative")
    return Pair(pair.values, scale * _sum(pair.values))

def main():
    values = np.arange(4.0)
    print(summed(Pair(values, 0.0)), summed(Pair(values[::2], 0.0), scale=3).total)
    try:
        summed(Pair(values, 0.0), -1)
    except ValueError as error:
        print(error, "numba" in sys.modules)
"""


def test_stored_code_runs_without_numba_and_is_compiled_again_if_damaged():
    def run():
        command = [sys.executable, "-c", "import stored; stored.main()"]
        places = {"NUMBA_CACHE_DIR": "cache", "PYTHONPATH": f"{ROOT}{os.pathsep}."}
        return subprocess.check_output(command, env=os.environ | places, text=True)

    write("stored.py", STORED)
    expected = "Pair(values=array([0., 1., 2., 3.]), total=12.0) 6.0\nnegative {}\n"
    assert [run(), run()] == [expected.format(True), expected.format(False)]
    for path in Path("cache").iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert run() == expected.format(True)
