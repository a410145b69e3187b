"""The decode directories that a user's own stage made, which join the results."""

from pathlib import Path

from icefall_ext.experiment.data_sets import Row
from icefall_ext.models.options import DECODE_FACTS
from icefall_ext.outside.options import FEATURES, TRAINING
from icefall_ext.pipeline import console
from icefall_ext.pipeline.files import numbered_lines, read_json, replace_bytes
from icefall_ext.pipeline.fingerprints import RECORDS, read_record
from icefall_ext.pipeline.staleness import Staleness
from icefall_ext.pipeline.step import Step

# Lists the decode directories of all plans so far, so that an earlier run's are not the user's.
PLANNED = "exp/.stages/decodes"


def _decode_dirs(work_dir: Path) -> list[str]:
    return sorted(
        str(p.parent.relative_to(work_dir)) for p in work_dir.glob("exp/*/decode*/hyp.txt")
    )


def _planned(work_dir: Path) -> set[str]:
    path = work_dir / PLANNED
    return {line for _, line in numbered_lines(path)} if path.exists() else set()


def note_planned(work_dir: Path, tests: list[Row]) -> None:
    phones = [row["phone_decode"] for row in tests if row["phone_decode"]]
    _note(work_dir, [*(row["decode"] for row in tests), *phones, *(f"{p}_loop" for p in phones)])


def note_unrecorded(work_dir: Path, systems: list[str]) -> None:
    """Take the directories that bear a system's name for those of an earlier release's run."""
    if not (work_dir / PLANNED).exists():
        found = _decode_dirs(work_dir)
        _note(work_dir, [d for d in found if Path(d).parent.name.partition("_")[0] in systems])


def _note(work_dir: Path, decodes: list[str]) -> None:
    lines = sorted(_planned(work_dir).union(decodes))
    replace_bytes(work_dir / PLANNED, "".join(f"{line}\n" for line in lines).encode())


def own_decodes(work_dir: Path, tests: list[Row], trained: list[Row]) -> list[Row]:
    """Return a row for each, with the labels of the planned test that has the same data."""
    planned = _planned(work_dir) | {row["decode"] for row in tests}
    staleness, rows = Staleness(work_dir), []
    for decode in _decode_dirs(work_dir):
        if decode in planned or staleness.of(Path(decode), "hypotheses"):
            continue
        if row := _row(work_dir, Path(decode), tests, trained):
            rows.append(row)
        else:
            console.warn(f"{decode} is left out, as its data is unknown. Run steps/score.sh on it.")
    return rows


def _condition(row: Row) -> str:
    """Return the end of a planned model's name, such as '_mfcc_5'."""
    return Path(row["exp"]).name.removeprefix(row["system"])


def _ending(model: str, row: Row) -> str:
    """Return the end of a folder's name that is a row's condition or its fold, or else ''."""
    return next(filter(model.endswith, (_condition(row), f"_{row['fold']}", "")))


def _row(work_dir: Path, decode: Path, tests: list[Row], trained: list[Row]) -> Row | None:
    scores = work_dir / decode / "scores.json"
    stored = read_json(scores) if scores.exists() else {}
    inputs = read_record(work_dir / decode / RECORDS / "hypotheses.json").get("inputs", [])
    found = [work_dir / decode / stored["data"]] if stored else []
    found += [work_dir / Path(path).parent for path, _ in inputs if path.endswith("feats.scp")]
    named = [row for row in tests if decode.name == f"decode_{row['test_name']}"]
    # Folds and front ends share the names of their tests, and the folder's ending tells them apart.
    named.sort(key=lambda row: -len(_ending(decode.parent.name, row)))
    found += [work_dir / row["test"] for row in named]
    if not (found := [data.resolve() for data in found if data.is_dir()]):
        return None
    model = decode.parent.name
    alike = [row for row in tests if (work_dir / row["test"]).resolve() == found[0]]
    matching = [row for row in alike if model.endswith(_condition(row)) and "recogniser" not in row]
    like = next(iter(matching + alike), {})
    name = model.removesuffix(_ending(model, like) if like else "")
    is_planned_model = any(row["exp"] == str(decode.parent) for row in trained)
    if is_planned_model or decode.name not in ("decode", f"decode_{found[0].name}"):
        variant = decode.name.removeprefix("decode").replace(f"_{found[0].name}", "")
        name += variant.replace("_", "-", 1)
    if stored.get("system", "") not in ("", model.partition("_")[0]):
        name = stored["system"]
    labels = list(like.get("labels", []))
    if like and not (work_dir / decode / DECODE_FACTS).exists():  # It was made elsewhere.
        features, train = stored.get("features", FEATURES), stored.get("train", TRAINING)
        labels += [f"--lang={like['lang']}", f"--features={features}", f"--train={train}"]
    elif not matching:
        labels.append(f"--train={stored.get('train', '')}")
        labels += ["--features="] if "recogniser" in like else []
    labels += [f"--system={name}", f"--unit={stored.get('unit', 'word')}"]
    paths = {"test": str(found[0]), "exp": str(decode.parent), "decode": str(decode)}
    return {"system": name, **paths, "phone_decode": "", "labels": labels}


def discard_stale_scores(work_dir: Path, fresh: set[str]) -> None:
    """Remove the scores whose model or data has changed since, so that no grep finds them."""
    staleness = Staleness(work_dir)
    for decode in _decode_dirs(work_dir):
        if decode not in fresh and (reason := staleness.of(Path(decode), "scores")):
            Step("scores", work_dir / decode).discard()
            console.warn(f"the scores in {decode} are removed, as {reason}.")
