"""A recipe's work directory: one run at a time, with the corpus and options that it remembers."""

import fcntl
import sys
from pathlib import Path
from typing import Any

from icefall_ext.experiment.recipe import FREE_IN_PRESETS, PER_RUN, Recipe
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json, write_json
from icefall_ext.pipeline.installation import link_scripts
from icefall_ext.pipeline.options import as_text, flag_of

SETTINGS = "exp/settings.json"
# The recipe renames this to SETTINGS once the corpus and the stages before --stage have passed.
PROPOSED_SETTINGS = "exp/.settings.proposed"


def location(recipe: Recipe, given: dict[str, Any]) -> Path:
    work_dir: Path = given.get("work_dir", recipe.directory).resolve()
    if (corpus := given.get("corpus")) and work_dir.is_relative_to(corpus):
        raise UserError(f"the work directory {work_dir} lies in the corpus, which is only read.")
    return work_dir


def open_work_dir(recipe: Recipe, given: dict[str, Any], lock: int) -> dict[str, Any]:
    """Lock the directory through the shell's descriptor, and return the value of every option."""
    work_dir = location(recipe, given)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(
            f"another run is using {work_dir}. Wait for it, or choose another --work-dir."
        ) from None
    link_scripts(work_dir)
    remembered = _recall(work_dir)
    given = dict(given)
    if (corpus := given.get("corpus")) and Path(corpus).is_relative_to(work_dir):
        given["corpus"] = str(Path(corpus).relative_to(work_dir))
    preset = recipe.preset(given.get("preset", remembered.get("preset", "")))
    if "preset" in given and given["preset"] != remembered.get("preset"):
        remembered = {name: value for name, value in remembered.items() if name not in preset}
    for name, value in preset.items():
        if name not in FREE_IN_PRESETS and given.get(name, value) != value:
            raise UserError(
                f"the preset fixes {flag_of(name)} {as_text(value)}. Add --preset none."
            )
    for name, value in remembered.items():
        if name not in given:
            print(f"Keeping {flag_of(name)} {as_text(value) or 'default'}", file=sys.stderr)
    options = {**remembered, **{n: value for n, value in given.items() if n not in PER_RUN}}
    write_json(work_dir / PROPOSED_SETTINGS, {"location": str(work_dir), "options": options})
    defaults = {name: default for name, (_, default) in recipe.options.items()}
    return {**defaults, **preset, **options, **given, "work_dir": work_dir}


def _recall(work_dir: Path) -> dict[str, Any]:
    if not (work_dir / SETTINGS).exists():
        return {}
    settings = read_json(work_dir / SETTINGS)
    if settings["location"] != str(work_dir):
        from icefall_ext.pipeline.relocation import relocate

        relocate(Path(settings["location"]), work_dir)
        write_json(work_dir / SETTINGS, {**settings, "location": str(work_dir)})
    return {n: tuple(v) if isinstance(v, list) else v for n, v in settings["options"].items()}
