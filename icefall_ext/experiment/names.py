"""Short names for front ends, maskers and processes, which stand in paths and in the results."""

import re
import shlex
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from icefall_ext.experiment.options import split_paths
from icefall_ext.experiment.workdir import Settings
from icefall_ext.pipeline.errors import UserError

NO_PROCESS = "none"
_FUNCTION = r".*\.py:\w+"


def name_values(option: str, text: str, work_dir: Path, settings: Settings) -> dict[str, str]:
    """Return the values in the list of --features, --noise or --process, by their names.

    A value keeps its name for as long as the work directory lives, and no other value gets it.
    """
    values = split_paths(text)
    if option == "process":
        if not all(re.fullmatch(f"{NO_PROCESS}|{_FUNCTION}", value) for value in values):
            values = [text]  # A command may hold commas.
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


def _candidates(option: str, value: str) -> Iterator[str]:
    """Yield the file's own name, then that with its folder's, and then numbered ones."""
    path = Path(value)
    if option == "noise":
        name = re.sub(r"[\s,]+", "_", path.stem)
    elif option == "features":
        name = re.sub(r"[^A-Za-z0-9.-]", "-", path.name)
    elif re.fullmatch(_FUNCTION, value):
        name = value.rpartition(":")[2]
    else:
        try:
            words = shlex.split(value)
        except ValueError:
            raise UserError(f"--process: cannot split '{value}' into words.") from None
        path = Path(next((w for w in words[1:] if w.endswith((".py", ".sh"))), words[0]))
        name = re.sub(r"[^\w.-]", "-", path.stem)
    yield name
    if path.parent.name:
        yield re.sub(r"[^\w.-]", "-", path.parent.name) + f"-{name}"
    yield from (f"{name}-{number}" for number in count(2))
