"""The systems of a recipe: those that ``run.sh`` declares, and those that are one file each.

``local/systems/NAME.sh`` trains a new system, and ``conf/NAME.conf`` varies an existing one. Both
may set the keys of a ``system`` line, as in ``system_from=tri1``.
"""

import os
import re
import shlex
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_lines
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.pipeline.options import SYSTEM_PREFIX, convert, read_config, split_list

OUTSIDE = (
    "outside"  # the kind of a recogniser built elsewhere, and the group of its rows in the plan
)
NAME = r"[A-Za-z0-9][\w.-]*"
KEYS = "about from features usual_features label lang train exp script given tuned helper".split()


@dataclass(frozen=True)
class System:
    """A recogniser, or a model that helps to train one. Empty fields are the grid's to fill."""

    name: str
    kind: str  # the declared system whose lines in run.sh train it
    conf: list[str] = field(default_factory=list)
    about: str = ""
    source: str = ""  # the system that it is trained from; the key is 'from'
    features: str = ""  # its own front end, whatever --features says
    usual_features: str = ""  # its front end unless --features names others
    label: str = ""  # the name of its features in the results
    lang: str = ""
    train: str = ""  # the part of the corpus that it is trained on
    exp: str = ""
    script: str = ""  # trains it, in place of lines in run.sh
    given: str = ""  # a ready model, in place of training one
    tuned: bool = True  # whether its decoder's weights are tuned
    helper: bool = False  # whether it only serves to train others
    recogniser: str = ""  # hf:ORG/MODEL or file.py:function, for one that was built elsewhere

    @property
    def decode_conf(self) -> list[str]:
        """Return the files that may hold its own options for decoding, with a variant's last."""
        return [f"conf/decode/{Path(name).name}" for name in self.conf]

    def with_keys(self, keys: dict[str, str], where: str) -> "System":
        changes = {}
        for key, text in keys.items():
            if key not in KEYS:
                raise UserError(f"{where}: a system has no '{key}'. It has {', '.join(KEYS)}.")
            name = "source" if key == "from" else key
            changes[name] = convert(text, type(getattr(self, name)), f"{where}: {key}")
        return replace(self, **changes)


def keys_of(words: Iterable[str], where: str) -> dict[str, str]:
    """Read the words ``key=value`` of a declaration. A sentence among them is its ``about``."""
    keys = {}
    for word in words:
        match = re.fullmatch(r"(\w+)=(.*)", word, re.DOTALL)
        if not match and " " not in word:
            raise UserError(f"{where}: expected key=value or a sentence, found '{word}'.")
        keys[match[1] if match else "about"] = match[2] if match else word
    return keys


def find_systems(
    recipe: Path, declarations: Sequence[Sequence[str]], other_conf: Container[str]
) -> dict[str, System]:
    """Return all of a recipe's systems by name. ``other_conf`` names files that steps read."""
    systems = {}
    for names, *words in declarations:
        where = f"run.sh: system {names}"
        for name in split_list(names):
            keys = keys_of(words, where)
            if "script" in keys:
                keys["script"] = keys["script"].replace("{system}", name)
                keys = _script_keys(script_path(recipe, keys["script"])) | keys
            systems[name] = System(name, name, [f"conf/{name}.conf"]).with_keys(keys, where)
    for path in sorted(recipe.glob("local/systems/[!._]*[!~]")):
        name, script = path.stem, f"local/systems/{path.name}"
        if name in systems and not systems[name].script.startswith("steps/"):
            raise UserError(f"{path}: the recipe has a system '{name}' already. Rename the file.")
        keys = {"about": f"The script {script} trains it.", **_script_keys(path), "script": script}
        systems[name] = System(name, name, [f"conf/{name}.conf"]).with_keys(keys, str(path))
    for path in sorted(recipe.glob("conf/*.conf"), key=lambda path: len(path.stem)):
        keys = {
            key.removeprefix(SYSTEM_PREFIX): text
            for key, (text, _) in read_config(path).items()
            if key.startswith(SYSTEM_PREFIX)
        }
        name = path.stem
        if name not in systems and name not in other_conf and re.fullmatch(NAME, name):
            prefixes = [other for other in systems if name.startswith(other)]
            if like := keys.pop("like", max(prefixes, key=len, default="")):
                systems[name] = _variant(name, like, systems, path)
        if name in systems:
            systems[name] = systems[name].with_keys(keys, str(path))
        elif keys:
            raise UserError(f"{path} is no system's. To make it one, add system_like=SYSTEM.")
    return systems


def _variant(name: str, like: str, systems: dict[str, System], path: Path) -> System:
    if like not in systems:
        raise UserError(f"{path}: system_like: '{like}' is not one of {', '.join(systems)}.")
    base, conf = systems[like], f"conf/{path.name}"
    about = f"This is {like} with the settings of {conf}."
    exp = base.exp.replace(like, name)
    return replace(base, name=name, conf=[*base.conf, conf], about=about, exp=exp, given="")


def script_path(recipe: Path, script: str) -> Path:
    return (ROOT if script.startswith("steps/") else recipe) / script


def _script_keys(path: Path) -> dict[str, str]:
    keys = {}
    for number, line in numbered_lines(path):
        if match := re.fullmatch(rf"{SYSTEM_PREFIX}(\w+) *= *(.*)", line):
            try:
                keys[match[1]] = " ".join(shlex.split(match[2], comments=True))
            except ValueError as error:
                raise UserError(f"{path}:{number}: {error}.") from None
    return keys


def lineage(name: str, systems: dict[str, System], recipe: Path) -> list[System]:
    """Return the systems that must be trained for this one, in order, ending with itself."""
    system, order = systems[name], list(systems)
    if system.script and not os.access(path := script_path(recipe, system.script), os.X_OK):
        raise UserError(f"{path} cannot be run. Make it executable with chmod +x.")
    if not system.source or system.given:
        return [system]
    if system.source not in systems:
        raise UserError(f"{name} is trained from '{system.source}', and there is no such system.")
    source = systems[system.source]
    if not system.script and order.index(source.kind) >= order.index(system.kind):
        raise UserError(
            f"{name} cannot start from {source.name}, as run.sh trains {system.kind} no later. "
            f"Write it as the script local/systems/{name}.sh."
        )
    others = {other: one for other, one in systems.items() if other != name}
    return [*lineage(source.name, others, recipe), system]
