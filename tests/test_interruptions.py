"""Whatever stops a recipe, the re-run gives the uninterrupted result."""

import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import ENVIRONMENT, cli, shell, write
from tests.toy import write_toy_corpus

pytestmark = pytest.mark.slow
PRODUCTS = ("results.tsv", "report.txt", "hyp.txt", "model.npz", "ali.npz", "graph.npz", "per_utt")


def products(work):
    found = [path for name in PRODUCTS for path in Path(work, "exp").rglob(name)]
    return {str(path.relative_to(work)): path.read_bytes() for path in found}


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """The command less its work directory, its seconds, and its products when left alone."""
    folder = tmp_path_factory.mktemp("interrupted")
    cli("init", folder / "recipe")
    for name in ("mono", "tri1"):
        write(folder / f"recipe/conf/{name}.conf", "num_iters=8\nrealign_iters=5\n")
    corpus = write_toy_corpus(folder / "corpus", range(5))
    command = [
        folder / "recipe/run.sh",
        "--corpus",
        corpus,
        "--systems=tri1",
        "--grammar=closed",
        "--work-dir",
    ]
    shell(*command, folder / "whole")
    started = time.monotonic()
    shell(*command, folder / "again")
    assert len(products(folder / "whole")) == 10
    return command, time.monotonic() - started, products(folder / "whole")


def stop_after(command, seconds, how):
    """Whether the run was still going."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True, **quiet) as run:
        try:
            assert run.wait(seconds) == 0, run.stderr.read()
        except subprocess.TimeoutExpired:
            how(run.pid)
            run.stderr.read()  # until every process of the run has gone
            return True
    return False


def test_thirty_kills(recipe):
    """Each run is killed again and again until one gets through, and that is compared."""
    command, seconds, expected = recipe
    rng, kills, number = random.Random(0), 0, 0
    ways = [
        lambda pid: os.killpg(pid, signal.SIGKILL),
        lambda pid: os.kill(pid, signal.SIGKILL),
    ]
    while kills < 30:
        number += 1
        for _ in range(6):
            kills += stop_after(
                [*command, f"w{number}"], rng.uniform(0, seconds / 2), rng.choice(ways)
            )
        stop_after(
            [*command, f"w{number}"], rng.uniform(0, 1), lambda pid: os.killpg(pid, signal.SIGINT)
        )
        shell(*command, f"w{number}")
        assert products(f"w{number}") == expected
        assert not list(Path(f"w{number}").rglob(".backup"))


FILLING_UP = """
mount -t tmpfs -o size=16k tmpfs disk
for size in $(seq 16 "$STEP" 20000); do
  mount -o remount,size=${size}k disk
  "$@" disk/w >/dev/null 2>>errors && exec cp -a disk/w w
done
"""


def test_a_disk_that_fills_up_at_every_stage(recipe):
    command, _, expected = recipe
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    Path("disk").mkdir()
    inside = ["unshare", "-rm", "bash", "-ec", FILLING_UP, "bash", *command]
    subprocess.run(inside, env={**ENVIRONMENT, "STEP": "64"}, check=True)
    errors = Path("errors").read_text()
    assert errors.count("No space left on device") >= 10 and "Traceback" not in errors
    assert products("w") == expected
