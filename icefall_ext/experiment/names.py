"""Short names for front ends, maskers and processes, which stand in paths and in the results."""

import re
import shlex
from collections.abc import Container, Iterator
from itertools import count
from pathlib import Path

from icefall_ext.audio.hooks import as_folder
from icefall_ext.experiment.options import split_paths
from icefall_ext.experiment.workdir import Settings
from icefall_ext.features.front_end import split_normalisation
from icefall_ext.outside.options import HUB
from icefall_ext.pipeline.errors import UserError

NO_PROCESS = "none"
_FUNCTION = r".*\.py:\w+"


def name_values(option: str, text: str, work_dir: Path, settings: Settings) -> dict[str, str]:
    """Return the values in the list of --features, --noise or --process, by their names.

    A value keeps its name for as long as the work directory lives, and no other value gets it.
    """
    values = split_paths(text)
    if option == "process":
        if not all(re.fullmatch(f"{NO_PROCESS}|{_FUNCTION}", v) or as_folder(v) for v in values):
            # A command may hold commas, so only 'none' can stand before it.
            first, _, rest = text.partition(",")
            values = [first, rest] if first == NO_PROCESS else [text]
    elif not values:
        raise UserError(f"--{option} is empty. See --help for the choices.")
    known, named = settings.names.setdefault(option, {}), {}
    for value in values or [NO_PROCESS]:
        if option == "process" and value == NO_PROCESS:
            named[""] = ""
            continue
        key = value.replace(f"{work_dir}/", "")
        if key not in known:
            known[key] = next(n for n in _candidates(option, value) if n not in known.values())
        named[known[key]] = value
    return named


def name_recogniser(value: str, work_dir: Path, settings: Settings, taken: Container[str]) -> str:
    """Return the name of an outside recogniser: its model's or its function's, if that is free."""
    known, key = settings.names.setdefault("systems", {}), value.replace(f"{work_dir}/", "")
    if key not in known or known[key] in taken:
        free = (n for n in _candidates("systems", value) if n not in taken)
        known[key] = next(name for name in free if name not in known.values())
    return known[key]


def is_name(front_end: str) -> bool:
    """Tell a front end's name from the user's function, command or folder."""
    return not re.search(r"[/\s]|\.py:", front_end)


def _candidates(option: str, value: str) -> Iterator[str]:
    """Yield the file's own name, then that with its folder's, and then numbered ones."""
    path, prefix = Path(value), ""
    if option == "noise":
        name = re.sub(r"[\s,]+", "_", path.stem)
    elif option == "features":
        plain, method = split_normalisation(value)
        name = path.name
        if not is_name(plain) and not re.fullmatch(_FUNCTION, plain):
            # With this prefix, a folder called mfcc or train takes nobody's place.
            (path, name), prefix = _folder_or_program(option, plain), "user-"
            name = f"{name}+{method}".removesuffix("+none")
        name = re.sub(r"[^A-Za-z0-9.-]", "-", name)
    elif value.startswith(HUB):
        path = Path(value.removeprefix(HUB))
        name = re.sub(r"[^\w.-]", "-", path.name)
    elif re.fullmatch(_FUNCTION, value):
        name = value.rpartition(":")[2]
        if option == "systems":
            path = path.with_suffix("") / name  # The second candidate then bears the file's name.
    else:
        path, name = _folder_or_program(option, value)
    yield prefix + name
    if path.parent.name:
        yield prefix + re.sub(r"[^\w.-]", "-", path.parent.name) + f"-{name}"
    yield from (f"{prefix}{name}-{number}" for number in count(2))


def _folder_or_program(option: str, value: str) -> tuple[Path, str]:
    """Return the folder, or a command's script or else its program, and its name."""
    if folder := as_folder(value):
        return folder, re.sub(r"[^\w.-]", "-", folder.name)
    try:
        words = shlex.split(value)
    except ValueError:
        raise UserError(f"--{option}: cannot split '{value}' into words.") from None
    path = Path(next((w for w in words[1:] if w.endswith((".py", ".sh"))), words[0]))
    return path, re.sub(r"[^\w.-]", "-", path.stem)
