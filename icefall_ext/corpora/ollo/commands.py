"""Stages 0 and 1 for OLLO, and its splits."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.corpora import stages
from icefall_ext.corpora.definition import built_in
from icefall_ext.corpora.ollo import splits as ollo_splits
from icefall_ext.corpora.ollo.language import write_ollo
from icefall_ext.corpora.ollo.reader import OlloOptions
from icefall_ext.corpora.ollo.splits import Split
from icefall_ext.data import selection
from icefall_ext.data.data_dir import description_files, write_data_dir
from icefall_ext.data.facts import FACTS, CorpusFacts
from icefall_ext.features.index import DESCRIPTION
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.pipeline.tables import read_rows, write_rows

OLLO = built_in("ollo")
Speakers = Annotated[
    tuple[int, ...], "The numbers of the test speakers, in place of the split's.", Limits(1, 999)
]


def synthesise_ollo(
    corpus: Path,
    *,
    size: Annotated[Literal["small", "real"], "Give small, or real for Set V's size."] = "small",
    download: stages.Download = False,
    seed: Seed = 0,
) -> None:
    """Write a synthetic stand-in with all of OLLO's logatomes, styles, dialects and speakers."""
    if download:
        raise UserError(
            "OLLO has no address that this recipe can fetch it from. Get it from Oldenburg "
            "University, which gives it free for research, and give --corpus."
        )
    stages.make_stand_in(OLLO, corpus, seed=seed, size=size)


def check_ollo(corpus: Path, data: Path, *, options: OlloOptions = OlloOptions()) -> None:
    """List a copy of OLLO, zipped or unpacked, or report everything wrong with it."""
    stages.take_inventory(OLLO, corpus, data, {"options": options}, options=options)


def prepare_ollo(corpus: Path, data: Path) -> None:
    """Write <data>/all, and in <data>/local the dictionaries, closed sets and phone labels."""
    stages.write_manifests(OLLO, corpus, data, write_ollo)


def split_ollo(
    data: Path,
    dest: Path,
    *,
    split: Annotated[Split, "The split: set_v, set_d, set_s, normal, si, sd or loso."] = "set_v",
    test_speakers: Speakers = (),
) -> None:
    """Write <dest>/FOLD/train and test, with their features if <data> has any.

    <dest>/folds names the folds: 1, or for loso each test speaker. <dest>/corpus.json says whether
    the split has the published counts.
    """
    if data.resolve().is_relative_to(dest.resolve()):
        raise UserError(f"{dest} holds {data}. Name another directory for the output.")
    # A copy with features lies deeper than data/all, as in data/mfcc/all.
    home = next((up for up in data.resolve().parents[:3] if (up / FACTS).exists()), data)
    features = [data / name for name in (*selection.PER_UTTERANCE, DESCRIPTION)]
    inputs = [*description_files(data), *features, home / FACTS]
    step = Step("split", dest, inputs, [split, test_speakers])
    if step.is_due():
        utterances = ollo_splits.read_logatomes(data)
        facts = CorpusFacts.read(home)
        with step.running() as out:
            if split == "loso":
                folds = ollo_splits.write_speaker_folds(data, utterances, test_speakers, out)
                facts = replace(facts, published_counts=False)
            else:
                fold, folds = ollo_splits.split_once(utterances, split, test_speakers), ["1"]
                for part, chosen in fold._asdict().items():
                    write_data_dir(out / "1" / part, chosen)
                    selection.carry_features([data], chosen, out / "1" / part)
                whole = facts.published_counts or ollo_splits.has_set_v(utterances)
                facts = ollo_splits.facts_of_split(facts, split, fold, whole and not test_speakers)
            write_lines(out / "folds", folds)
            facts.write(out)


def choose_ollo_speakers(data: Path, trials: Path, dest: Path) -> None:
    """Choose representative test speakers from leave-one-speaker-out scores, as Meyer (2009).

    <trials> is the table of trials of such a run. <dest>/speakers.tsv gets, for set_v and set_d,
    the value for split-ollo's --test-speakers.
    """
    step = Step("speakers", dest, [*description_files(data), trials])
    if step.is_due():
        utterances = ollo_splits.read_logatomes(data)
        known = {utterance.speaker for utterance in utterances}
        rows = [row for row in read_rows(trials, ["presented"]) if row["role"] != "listener"]
        refuse(sorted({row["speaker"] for row in rows} - known), f"{data} lacks these speakers:")
        right = Counter(row["speaker"] for row in rows if row["presented"] == row["response"])
        accuracies = {
            name: right[name] / n for name, n in Counter(r["speaker"] for r in rows).items()
        }
        chosen = ollo_splits.representative_speakers(utterances, accuracies)
        lines = [[name, ",".join(str(int(s[1:])) for s in found)] for name, found in chosen.items()]
        with step.running() as out:
            write_rows(out / "speakers.tsv", ["split", "test_speakers"], lines)
            for name, numbers in lines:
                console.say(f"  representative speakers for {name}: {numbers}")
