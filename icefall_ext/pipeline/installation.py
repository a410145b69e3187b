"""Where the shell scripts and recipes of this installation lie, and copies of a recipe."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import write_lines

PACKAGE = Path(__file__).resolve().parent.parent
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent
TEMPLATE = "TEMPLATE"
# A file by which each script folder is told from Kaldi's folder of the same name.
SCRIPT_FOLDERS = {"steps": "train_words.sh", "utils": "icefall-ext"}


def link_scripts(directory: Path) -> None:
    """Give a directory the ``steps`` and ``utils`` of this installation, as Kaldi recipes have."""
    for name, sign in SCRIPT_FOLDERS.items():
        link = directory / name
        if link.exists() and not (link / sign).exists():
            raise UserError(f"{link} is not icefall-ext's. Choose another work directory.")
    for name in SCRIPT_FOLDERS:
        link = directory / name
        if link.is_symlink() and link.resolve() != ROOT / name:
            link.unlink()
        if not link.exists():
            link.symlink_to(ROOT / name)


def command_of(script: str) -> str:
    """Return the command that a script of steps/ or utils/ stands for, or '' for any other word."""
    path = ROOT / script
    name = path.stem.replace("_", "-")
    is_script = re.fullmatch(r"(steps|utils)/\w+\.sh", script) and path.is_file()
    return name if is_script and f'icefall-ext" {name} "$@"' in path.read_text() else ""


def init(*recipe_and_directory: str) -> None:
    """Write a recipe folder: [<recipe>] <directory>. Without <recipe>, it is for your own corpus.

    Its run.sh uses this installation, activated or not.
    """
    recipes = sorted({path.parent.name for path in ROOT.glob("egs/*/run.sh")} - {TEMPLATE})
    *named, last = recipe_and_directory
    if named[1:] or (not named and last in recipes):
        raise UserError("give the recipe and then a folder, or only a folder for your own corpus.")
    recipe, directory = named[0] if named else TEMPLATE, Path(last).expanduser()
    if named and recipe not in recipes:
        raise UserError(f"there is no recipe '{recipe}'. Choose from {', '.join(recipes)}.")
    if directory.exists() and any(directory.iterdir()):
        raise UserError(f"{directory} is not empty. Name a new folder.")
    source = ROOT / "egs" / recipe
    left_out = {"data", "exp", "download", *SCRIPT_FOLDERS}
    shutil.copytree(
        source,
        directory,
        ignore=lambda folder, _: left_out if Path(folder) == source else (),
        copy_function=shutil.copyfile,
        dirs_exist_ok=True,
    )
    for path in directory.rglob("*.sh"):
        if path.read_bytes().startswith(b"#!"):
            path.chmod(0o755)
    if directory.resolve().parent != ROOT / "egs":  # there, the copied path.sh is right
        _write_path_script(directory)
    link_scripts(directory)
    script = shlex.quote(str(directory.absolute() / "run.sh"))
    print(f"Now run {script}{'' if named else ' --corpus DIR'}")


def _write_path_script(directory: Path) -> None:
    write_lines(
        directory / "path.sh",
        [
            "# shellcheck shell=bash",
            f"export ICEFALL_EXT_ROOT={shlex.quote(str(ROOT))}",
            f"export ICEFALL_EXT_PYTHON={shlex.quote(sys.executable)}",
            f'export PATH="$ICEFALL_EXT_ROOT/utils{os.pathsep}$PATH"',
        ],
    )
