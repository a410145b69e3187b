"""A recipe as one run sees it: all that ``run.sh`` declares, with the options' values."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from icefall_ext.audio.options import CLEAN, GENERATED
from icefall_ext.experiment.grid import Grid, Layout
from icefall_ext.experiment.names import name_recogniser, name_values
from icefall_ext.experiment.options import split_systems
from icefall_ext.experiment.script import conf_files_in, read_lines
from icefall_ext.experiment.systems import OUTSIDE, System, find_systems, keys_of, lineage
from icefall_ext.experiment.workdir import WorkDir
from icefall_ext.features.front_end import NAMED_FRONT_ENDS
from icefall_ext.outside.options import is_outside, located
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import as_text, split_list

Declarations = dict[str, list[list[str]]]  # the words of each line, by the line's first word


@dataclass
class Recipe:
    """It travels from ``run.sh`` to its commands as JSON, in the environment."""

    script: str
    work_dir: str
    grid: Grid
    systems: dict[str, System]
    chosen: list[str]
    front_ends: dict[str, list[str]]  # the options of steps/make_feats.sh for each name
    variables: dict[str, str]  # of the shell, before the first stage

    @classmethod
    def declared(cls, script: Path, lines: Declarations, work_dir: WorkDir) -> "Recipe":
        from icefall_ext.features.front_ends import FRONT_ENDS  # It would slow every for_each.

        variables = {name: " ".join(words) for name, *words in lines["variable"]}
        options = {name: variables[name] for name in work_dir.values}
        front_ends = {name: ["--front-end", name] for name in FRONT_ENDS} | NAMED_FRONT_ENDS
        for names, *arguments in lines["front_end"]:
            front_ends |= {name: ["--front-end", name, *arguments] for name in split_list(names)}
        read_by_steps = {Path(name).stem for name in conf_files_in(read_lines(script))}
        other_conf = {*read_by_steps, *front_ends}
        systems = find_systems(script.parent, lines["system"], other_conf)
        grid = _grid(lines["grid"], options, work_dir)
        chosen = split_systems(options.get("systems", ""))
        for place, value in enumerate(chosen):
            if is_outside(value):
                taken = {*other_conf, *(n for n, s in systems.items() if s.recogniser != value)}
                name = name_recogniser(located(value), work_dir.path, work_dir.settings, taken)
                conf = ["conf/outside.conf", f"conf/{name}.conf"]
                systems[name], chosen[place] = System(name, OUTSIDE, conf, recogniser=value), name
        return cls(str(script), str(work_dir.path), grid, systems, chosen, front_ends, variables)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Recipe":
        stored = json.loads(text)
        stored["grid"] = Grid(**{**stored["grid"], "layout": Layout(**stored["grid"]["layout"])})
        stored["systems"] = {name: System(**keys) for name, keys in stored["systems"].items()}
        return cls(**stored)

    @property
    def directory(self) -> Path:
        return Path(self.script).parent

    @property
    def offered(self) -> list[str]:
        """The systems that --systems can name."""
        return [name for name, system in self.systems.items() if not system.helper]

    def lineage(self, name: str) -> list[System]:
        """Return the systems that must be trained for a chosen one, ending with itself."""
        if name not in self.offered:
            raise UserError(
                f"--systems: '{name}' is not one of {', '.join(self.offered)}. To add a system, "
                f"write local/systems/{name}.sh, or conf/{name}.conf with system_like=SYSTEM. "
                "A recogniser from elsewhere is hf:ORG/MODEL or file.py:function."
            )
        return lineage(name, self.systems, self.directory)


def _grid(lines: Sequence[Sequence[str]], options: dict[str, str], work_dir: WorkDir) -> Grid:
    """The grid takes its axes from those options of their names that the recipe declares."""
    keys = keys_of([word for line in lines for word in line], "run.sh: grid")
    known = [field.name for field in fields(Layout)]
    if unknown := keys.keys() - set(known):
        raise UserError(f"run.sh: a grid has no '{min(unknown)}'. It has {', '.join(known)}.")
    grid, settings = Grid(Layout(**keys)), work_dir.settings

    def named(option: str, text: str) -> dict[str, str]:
        return name_values(option, text, work_dir.path, settings)

    if "features" in options:
        grid.features = named("features", options["features"])
    grid.processes = named("process", options.get("process", ""))
    grid.snrs = split_list(options.get("snrs", grid.layout.snrs))
    grid.training = split_list(options.get("training", "matched" if grid.snrs else ""))
    if set(grid.snrs) - {CLEAN}:
        has_unnamed = "noise" not in settings.names and any(work_dir.path.glob("data/*/all_[!c]*"))
        if has_unnamed and settings.unrecorded is not None:
            named("noise", as_text(settings.unrecorded.get("noise", work_dir.defaults["noise"])))
        grid.maskers = named("noise", options.get("noise", ""))
        for masker in grid.maskers.values():
            if masker not in GENERATED and not (work_dir.path / masker).exists():
                raise UserError(
                    f"--noise: '{masker}' is no file or folder, nor one of {', '.join(GENERATED)}."
                )
        grid.plain_masker = next(iter(settings.names["noise"].values()))
    return grid
