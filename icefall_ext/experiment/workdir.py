"""A recipe's work directory, with the corpus, options and names that it remembers."""

import fcntl
import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from icefall_ext.experiment.options import FREE_IN_PRESETS, PER_RUN, Options
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import write_json
from icefall_ext.pipeline.installation import link_scripts
from icefall_ext.pipeline.options import as_text, flag_of
from icefall_ext.pipeline.relocation import relocate

SETTINGS = "exp/settings.json"
# The recipe renames this to SETTINGS once the corpus and the stages before --stage have passed.
PROPOSED_SETTINGS = "exp/.settings.proposed"


@dataclass
class Settings:
    """The content of ``exp/settings.json``."""

    location: str
    options: dict[str, Any]
    # By option, the short name that each front end, masker or process has in paths and results.
    names: dict[str, dict[str, str]] = field(default_factory=dict)
    # The options of the last run by a release that kept no record of its stages.
    unrecorded: dict[str, Any] | None = None

    @classmethod
    def read(cls, work_dir: Path) -> "Settings":
        path = work_dir / SETTINGS
        if not path.exists():
            return cls(str(work_dir), {})
        try:
            stored = json.loads(path.read_bytes())
            settings = cls(**{"unrecorded": dict(stored["options"]), **stored})
        except (ValueError, TypeError, KeyError):
            raise UserError(
                f"{path} is damaged, or is not icefall-ext's. "
                "Move it away, or choose another --work-dir."
            ) from None
        return settings


@dataclass
class WorkDir:
    """A work directory as one run finds it. Nothing is written before ``open``."""

    path: Path
    settings: Settings  # with this run's options
    values: dict[str, Any]  # of every option
    defaults: dict[str, Any]
    kept: list[str]  # the options that come from earlier runs

    @classmethod
    def find(cls, options: Options, given: dict[str, Any]) -> "WorkDir":
        path: Path = given.get("work_dir", options.directory).resolve()
        settings, given = Settings.read(path), dict(given)
        if corpus := given.get("corpus"):
            given["corpus"] = _place_of_corpus(Path(corpus), path)
        remembered = {n: v for n, v in settings.options.items() if n in options.declared}
        remembered = {n: tuple(v) if isinstance(v, list) else v for n, v in remembered.items()}
        preset = options.preset(given.get("preset", remembered.get("preset", "")))
        if "preset" in given and given["preset"] != remembered.get("preset"):
            remembered = {name: value for name, value in remembered.items() if name not in preset}
        for name, value in preset.items():
            if name not in FREE_IN_PRESETS and given.get(name, value) != value:
                raise UserError(
                    f"the preset fixes {flag_of(name)} {as_text(value)}. Add --preset none."
                )
        settings.options = {**remembered, **{n: v for n, v in given.items() if n not in PER_RUN}}
        values = {**options.defaults, **preset, **settings.options, **given, "work_dir": path}
        kept = [name for name in remembered if name not in given]
        return cls(path, settings, values, options.defaults, kept)

    def open(self, recipe: Path, lock: int) -> None:
        """Lock the directory through the shell's descriptor, and make it ready for a run."""
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"another run is using {self.path}. Wait for it, or choose another --work-dir."
            ) from None
        link_scripts(self.path)
        for name in ("conf", "local"):
            _link(self.path / name, recipe / name)
        if self.settings.location != str(self.path):
            relocate(Path(self.settings.location), self.path)
            self.settings.location = str(self.path)
            stored = json.loads((self.path / SETTINGS).read_bytes())
            write_json(self.path / SETTINGS, {**stored, "location": str(self.path)})
        for name in self.kept:
            value = as_text(self.values[name]) or "default"
            print(f"Keeping {flag_of(name)} {value}", file=sys.stderr)
        write_json(self.path / PROPOSED_SETTINGS, asdict(self.settings))


def _place_of_corpus(corpus: Path, work_dir: Path) -> str:
    """Return the corpus's path, relative to the work directory if they can move together."""
    if any((work_dir / name).resolve().is_relative_to(corpus) for name in ("data", "exp")):
        raise UserError(
            f"the corpus {corpus} is only read, and the work directory {work_dir} would write "
            "inside it. Choose another --work-dir, or move the corpus."
        )
    return str(corpus.relative_to(work_dir) if corpus.is_relative_to(work_dir) else corpus)


def _link(link: Path, folder: Path) -> None:
    """Let a work directory elsewhere see a folder of the recipe under the same name."""
    if link.parent == folder.parent.resolve() or link.resolve() == folder.resolve():
        return
    if link.is_symlink():
        link.unlink()
    if link.exists():
        raise UserError(
            f"nothing would read {link}, as the recipe has its own in {folder.parent}. "
            "Move the files there, or choose another --work-dir."
        )
    if folder.exists():
        link.symlink_to(folder)
