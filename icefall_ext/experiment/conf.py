"""The rule for ``conf/``: a setting takes effect, or the run says that nothing reads it."""

import re
from collections.abc import Iterable
from pathlib import Path

from icefall_ext.experiment.data_sets import NOISE_CONF
from icefall_ext.experiment.plan import Plan
from icefall_ext.experiment.recipe import Recipe
from icefall_ext.experiment.script import conf_files_in, group_in, read_lines
from icefall_ext.experiment.stages import active_stages
from icefall_ext.experiment.systems import System, script_path
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.options import flag_of, read_config


def refuse_options_in_noise_conf(recipe: Recipe) -> None:
    """The results and the paths are named after these, so a file must not change them."""
    path = recipe.directory / NOISE_CONF
    lines = read_config(path) if path.exists() else {}
    refuse(
        [
            f"{where}: give run.sh {flag_of(name)} instead"
            for name, (_, where) in lines.items()
            if name in ("noise", "snrs", "snr_rule", "process")
        ],
        "these settings are options of the recipe, so nothing reads them here:",
    )
    refuse(
        [where for name, (_, where) in lines.items() if name in ("rate", "train_data", "part")],
        "the rate of a mixture follows from its front end, and its part from the split. Remove:",
    )


def never_read(recipe: Recipe) -> list[str]:
    """Return the files that no choice of options would have read."""
    lines = read_lines(Path(recipe.script))
    read = conf_files_in(lines) | _named_by_scripts(recipe, lines, recipe.systems.values())
    read |= {f"conf/{name}.conf" for name in (*recipe.systems, *recipe.grid.features)}
    read |= {f"conf/{name}.conf" for name in recipe.front_ends}
    read |= {name for system in recipe.systems.values() for name in system.decode_conf}
    decoding = ("conf/decode.conf", "conf/decode_fmllr.conf", "conf/outside.conf")
    return _unread(recipe, read | {"conf/features", *decoding})


def not_read(plan: Plan) -> list[str]:
    """Return the files that this run's systems and options leave unread."""
    recipe = plan.recipe
    stages = active_stages(plan).values()
    lines = [line for stage in stages for line in stage.lines]
    read = conf_files_in(lines)
    for line in lines:
        if "{conf}" in line and (group := group_in(line)):
            read |= {name for row in plan.rows(group) for name in row["conf"].split(",")}
    trained = [recipe.systems[row["system"]] for row in plan.rows("scripts")]
    return _unread(recipe, read | _named_by_scripts(recipe, lines, trained))


def _named_by_scripts(recipe: Recipe, lines: list[str], systems: Iterable[System]) -> set[str]:
    """Return the files that the scripts of these lines and systems name."""
    names = re.findall(r"(?:steps|local)/[\w./-]+\.(?:sh|py)", " ".join(lines))
    names += [system.script for system in systems]
    scripts = filter(Path.is_file, (script_path(recipe.directory, name) for name in set(names)))
    return {name for script in scripts for name in conf_files_in(read_lines(script))}


def _unread(recipe: Recipe, read: set[str]) -> list[str]:
    files = [p.relative_to(recipe.directory) for p in recipe.directory.glob("conf/**/*.conf")]
    known = {Path("conf/presets"), *map(Path, read)}
    return sorted(str(path) for path in files if known.isdisjoint([path, *path.parents]))
