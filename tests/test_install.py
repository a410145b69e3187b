"""Installations as users make them, outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, rows, shell, write

pytestmark = pytest.mark.slow
CLEAN = {
    k: v
    for k, v in os.environ.items()
    if not k.startswith(("ICEFALL_EXT", "PYTHONPATH", "VIRTUAL"))
}
SMALL = ("--systems", "baseline", "--training", "clean")


def run(*command):
    subprocess.run(command, check=True, env=CLEAN)


def snapshot(folder):
    """A repository of the working tree as it stands, committed or not."""
    listed = subprocess.check_output(["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT)
    packed = subprocess.check_output(
        ["tar", "c", "--null", "--ignore-failed-read", "-T-"], input=listed, cwd=ROOT
    )
    Path(folder).mkdir()
    subprocess.run(["tar", "x"], input=packed, cwd=folder, check=True)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "snapshot"]):
        run(*git, *command)
    return Path(folder).absolute()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_recipe(source):
    repository = snapshot("repository")
    run(sys.executable, "-m", "venv", "an env")
    pip = ("an env/bin/python", "-m", "pip", "-q")
    target = f"git+{repository.as_uri()}"
    if source == "wheel":
        write(repository / "egs/an4/work/data/private.txt", "a user's work directory")
        (repository / "egs/an4/work/utils").symlink_to(repository / "utils")
        run(*pip, "wheel", "--no-deps", repository)
        (target,) = Path().glob("*.whl")
        assert not any("private" in name for name in zipfile.ZipFile(target).namelist())
    run(*pip, "install", target)
    repository.rename("gone")
    run("an env/bin/icefall-ext", "init", "aurora2", "my recipe")
    assert "synthetic stand-in" in shell(Path("my recipe/run.sh").absolute(), *SMALL, env=CLEAN)
    assert len(rows("my recipe/exp/results.tsv")) == 70
    assert "usage:" in shell(Path("my recipe/steps/decode.sh").absolute(), "--help", env=CLEAN)


def test_a_fresh_checkout_sets_itself_up():
    script = snapshot("a chéckout") / "egs/aurora2/run.sh"
    assert "stages:" in shell(script, "--help", env=CLEAN)
    assert "does not exist" in shell(script, "--corpus", "nowhere", ok=False, env=CLEAN)
    assert not Path("a chéckout/.venv").exists()
    assert "Installing" in shell(script, "--stop-stage", 1, env=CLEAN)
    assert "Installing" not in shell(script, "--stop-stage", 1, env=CLEAN)
    assert (script.parent / "data/test/cuts.jsonl.gz").exists()
    assert not list(Path("a chéckout/.venv").glob("lib/*/site-packages/torch"))
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd="a chéckout")
