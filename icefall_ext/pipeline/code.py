"""Find the code that a product depends on: this package's, and the user's own."""

import ast
import os
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

from icefall_ext.pipeline.fingerprints import contents_digest, fingerprint, joint_digest
from icefall_ext.pipeline.installation import PACKAGE

_STARTED = time.time_ns()
# These only choose which steps run with which arguments, and a step records its arguments.
_PLANNING = ("experiment/", "commands/recipe.py", "commands/for_each.py", "commands/table.py")
source_digest = cache(fingerprint)  # A process keeps the code that it has loaded.
_closures: dict[str, tuple[list[str], list[str], list[tuple[int, ...]]]] = {}


def _module_files() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        # getattr would make a lazy module load itself, and so would isinstance.
        is_module = issubclass(type(module), ModuleType)
        file = object.__getattribute__(module, "__dict__").get("__file__") if is_module else None
        if isinstance(file, str) and file.startswith("/"):
            yield name, file


def loaded_code() -> list[str]:
    """Return the package's loaded modules, and the tables and templates that lie beside them.

    The paths count from the package's folder.
    """
    files = set()
    for name, file in _module_files():
        parts = name.split(".")
        if parts[0] == PACKAGE.name:
            files.add("/".join(Path(file).parts[-len(parts) - file.endswith("__init__.py") :][1:]))
    for folder in {(PACKAGE / file).parent for file in files} - {PACKAGE}:
        for entry in folder.iterdir():
            if entry.suffix != ".py" and entry.name[0] not in "._":
                is_data = entry.is_dir() and not (entry / "__init__.py").exists()
                found = entry.rglob("[!._]*") if is_data else [entry]
                files.update(str(path.relative_to(PACKAGE)) for path in found if path.is_file())
    return sorted(file for file in files if not file.startswith(_PLANNING))


def code_digest(files: Iterable[str]) -> str:
    return joint_digest(source_digest(f"{PACKAGE}/{file}") for file in files)


def package_digest() -> str:
    return contents_digest(map(str, sorted(PACKAGE.rglob("*.py"))))


def edited_meanwhile(files: Iterable[str]) -> bool:
    """Tell whether one of the package's files may differ from what this process has loaded."""
    changes = [edit_mark(f"{PACKAGE}/{file}") for file in files]
    return any(not change or _STARTED < change[0] <= time.time_ns() for change in changes)


def loaded_local_modules() -> list[str]:
    """Return the files of the loaded modules that are neither ours, Python's nor installed."""
    standard = f"{Path(os.__file__).parent}/"
    return sorted(
        file
        for name, file in _module_files()
        if not name.startswith((PACKAGE.name, "__"))
        and name.partition(".")[0] not in sys.stdlib_module_names
        and not (file.startswith(standard) or "-packages/" in file)
    )


def edit_mark(path: str) -> tuple[int, ...]:
    """Return a value that any edit changes, even one that restores the size and time."""
    try:
        status = os.stat(path)  # noqa: PTH116 (called per utterance)
    except OSError:
        return ()
    return status.st_ctime_ns, status.st_size, status.st_ino


def local_imports(script: str) -> list[str]:
    """Return the modules that a script imports from its folder or PYTHONPATH, at any depth."""
    files, seen, marks = _closures.get(script, ([], [], []))
    if seen and marks == list(map(edit_mark, seen)):
        return files
    listed = [Path(p).absolute() for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p]
    roots = [Path(script).parent, *(root for root in listed if "-packages" not in root.name)]
    found = [Path(script)]
    for path in found:  # The list grows as it is read.
        found += [new for new in dict.fromkeys(_imported_by(path, roots)) if new not in found]
    files, seen = list(map(str, found[1:])), [*map(str, found), str(roots[0])]
    _closures[script] = files, seen, list(map(edit_mark, seen))
    return files


def _imported_by(path: Path, roots: list[Path]) -> Iterator[Path]:
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return  # Running the file will say what is wrong with it.
    for node in ast.walk(tree):
        places = roots
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            places = list(path.parents)[node.level - 1 : node.level] if node.level else roots
        else:
            continue
        for parts in (name.split(".") for name in names if not name.startswith(PACKAGE.name)):
            stems = (p.joinpath(*parts[: n + 1]) for p in places for n in range(len(parts)))
            files = (Path(f"{stem}{end}") for stem in stems for end in (".py", "/__init__.py"))
            yield from filter(Path.is_file, files)
