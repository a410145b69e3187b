"""The step that splits any corpus's speakers into folds."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from icefall_ext.data.data_dir import CUTS, read_data_dir, write_data_dir
from icefall_ext.data.facts import FACTS, LISTENERS, CorpusFacts
from icefall_ext.data.folds import apart, split_notes, tested_speakers
from icefall_ext.data.parts import PARTS
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.options import REQUEST
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json, write_lines
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.report.files import PUBLISHED


def make_folds(
    data: Path,
    dest: Path,
    *,
    split: Annotated[str, "The split: auto, given, speakers, loso or a number of folds."] = "auto",
    seed: Seed = 0,
) -> None:
    """Write <dest>/FOLD/train and test from <data>/all, or from <data>/train, dev and test.

    <dest>/folds names the folds. auto keeps the given sets, or else tests a fifth of the speakers.
    A given dev set is kept for tuning, or is tested on if there is no test set or nothing to tune.
    After prepare-corpus, <dest>/FOLD/local has the dictionary and grammar of that training set.
    """
    names = ["all"] if (data / "all" / CUTS).exists() else ["train", "test"]
    has_request = (data / "local" / REQUEST).exists()
    if has_request and (data / "dev" / CUTS).exists():
        names = [name for name in PARTS if (data / name / CUTS).exists()]
    inputs = [*(data / name / CUTS for name in names), data / FACTS, data / LISTENERS]
    # Others' scores hold for the corpus's own sets, or for any split if it has none.
    has_scores = (data / PUBLISHED).exists()
    if has_scores:
        inputs.append(data / PUBLISHED)
    local = data / "local"
    if has_request:
        inputs += [local / REQUEST, local / "dict/lexicon.txt"]
    step = Step("split", dest, inputs, [split, seed])
    if not step.is_due():
        return
    parts, facts = [read_data_dir(data / name) for name in names], CorpusFacts.read(data)
    tuning_notes = []
    has_sets = len(parts) > 1
    if split == "auto":
        split = "given" if has_sets else "speakers"
    with step.running() as out:
        if has_scores and (split == "given" or not has_sets):
            shutil.copyfile(data / PUBLISHED, out / PUBLISHED)
        if split == "given":
            if not has_sets:
                raise UserError(
                    "--split given: the corpus has no training and test sets of its own."
                )
            given = dict(zip(names, parts, strict=True))
            test, dev = given.get("test", []), given.get("dev", [])
            if dev and test and read_json(local / REQUEST)["grammar"] != "closed":
                write_data_dir(out / "1/dev", dev)
                tuning_notes.append(f"Any tuning is on the {len(dev)} utterances of dev.")
                if shared := {u.speaker for u in dev} & {u.speaker for u in test}:
                    tuning_notes.append(f"{len(shared)} test speakers are also in dev.")
            elif dev:
                test = sorted([*_in_set(test, "test"), *_in_set(dev, "dev")], key=lambda u: u.id)
            folds = {"1": [given["train"], test]}
            if (data / LISTENERS).exists():
                shutil.copyfile(data / LISTENERS, out / LISTENERS)
        else:
            everyone = sorted((u for part in parts for u in part), key=lambda u: u.id)
            for utterance in everyone if has_sets else ():
                utterance.conditions.pop("test", None)
            folds = {
                fold: apart(everyone, set(tested))
                for fold, tested in tested_speakers(everyone, split, seed).items()
            }
        for fold, (train, test) in folds.items():
            write_data_dir(out / fold / "train", train)
            write_data_dir(out / fold / "test", test)
        write_lines(out / "folds", folds)
        notes = facts.notes
        if has_request:
            from icefall_ext.lang.defaults import write_fold_languages

            notes = write_fold_languages(local, folds, out, dest, notes)
        notes = notes + tuning_notes + split_notes(folds.values())
        replace(facts, notes=list(dict.fromkeys(notes))).write(out)


def _in_set(utterances: list[Utterance], name: str) -> list[Utterance]:
    """Return the utterances with the name under which they are scored, unless they have one."""
    return [replace(u, conditions={"test": name, **u.conditions}) for u in utterances]
