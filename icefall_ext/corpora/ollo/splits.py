"""The training and test sets of Meyer (2009) and of Meyer and Kollmeier (2010)."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from icefall_ext.corpora.ollo import layout
from icefall_ext.corpora.ollo.layout import LOGATOMES, NO_DIALECT, STYLES, speaker_name
from icefall_ext.data.data_dir import CUTS, read_data_dir, write_data_dir
from icefall_ext.data.facts import CorpusFacts, shared_speaker_notes
from icefall_ext.data.folds import apart
from icefall_ext.data.selection import by_speaker, carry_features
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse

Split = Literal["set_v", "set_d", "set_s", "normal", "si", "sd", "loso"]
TEST_SPEAKERS = {"set_d": layout.SET_D_SPEAKERS, "set_s": layout.SET_V_SPEAKERS[:1]}
PUBLISHED_COUNTS = {
    "set_v": layout.SET_V_COUNTS,
    "set_d": layout.SET_D_COUNTS,
    "si": (13_829, 3_600),
    "sd": (1_800, 1_800),
}
CONDITIONS = ("style", "dialect", "repetition", "check_status")
_NUMBERS = {logatome.word: number for number, logatome in LOGATOMES.items()}


class Fold(NamedTuple):
    """A training set and its test set."""

    train: list[Utterance]
    test: list[Utterance]


def read_logatomes(data: Path) -> list[Utterance]:
    """Read a data directory, which must have the conditions that prepare-ollo writes."""
    utterances = read_data_dir(data)
    for utterance in utterances:
        if utterance.text not in _NUMBERS or not all(map(utterance.field, CONDITIONS)):
            raise UserError(
                f"{data} does not come from prepare-ollo: {utterance.id} is no logatome with "
                f"{', '.join(CONDITIONS)}."
            )
    return utterances


def has_set_v(utterances: Sequence[Utterance]) -> bool:
    """Return whether the speakers without dialect have the published number of tokens."""
    count = sum(utterance.conditions["dialect"] == NO_DIALECT for utterance in utterances)
    return count == sum(layout.SET_V_COUNTS)


def named_speakers(utterances: Sequence[Utterance], numbers: Iterable[int], use: str) -> list[str]:
    """Return the ids of the speakers with these numbers, all of whom must be present."""
    names = sorted(set(map(speaker_name, numbers)))
    present = {utterance.speaker for utterance in utterances}
    refuse(
        [name for name in names if name not in present],
        f"{use} needs speakers that this copy of OLLO lacks. Add their archives, or choose "
        "others with --test-speakers. Missing:",
    )
    return names


def split_once(utterances: Sequence[Utterance], split: Split, speakers: Sequence[int] = ()) -> Fold:
    """Return a published split. ``speakers`` replace the publication's test speakers."""
    usual = TEST_SPEAKERS.get(split, layout.SET_V_SPEAKERS)
    tested = named_speakers(utterances, speakers or usual, f"the split {split}")
    train, test = apart(utterances, tested)
    if split != "set_d":
        train = [u for u in train if u.conditions["dialect"] == NO_DIALECT]
    if split == "set_s":
        set_v = set(map(speaker_name, layout.SET_V_SPEAKERS))
        train = [u for u in train if u.speaker not in set_v]
    if split in ("set_d", "normal"):
        train = _normal(train)
    if split in ("set_d", "set_s"):
        test = _normal(test)
    if split in ("si", "sd", "set_s"):
        test = _first_repetitions(test)
    fold = _two_halves(test, tested) if split == "sd" else Fold(train, test)
    for part, chosen in fold._asdict().items():
        if not chosen:
            raise UserError(f"this copy of OLLO leaves the split {split} no {part} tokens.")
    return fold


def _normal(utterances: Sequence[Utterance]) -> list[Utterance]:
    return [u for u in utterances if u.conditions["style"] == "normal"]


def _first_repetitions(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Return one token for each speaker, logatome and style, as the listeners heard them.

    A token without a recording fault is preferred.
    """
    chosen: dict[tuple[str | None, ...], Utterance] = {}
    for u in sorted(utterances, key=_preference):
        chosen.setdefault((u.speaker, u.text, u.conditions["style"]), u)
    return sorted(chosen.values(), key=lambda u: u.id)


def _preference(utterance: Utterance) -> tuple[bool, str]:
    return utterance.conditions["check_status"] != "0", utterance.conditions["repetition"]


def _two_halves(utterances: Sequence[Utterance], speakers: list[str]) -> Fold:
    """Split the tokens like a chessboard, to balance speakers, logatomes and styles."""
    fold = Fold([], [])
    for u in utterances:
        style = STYLES.index(u.conditions["style"])
        fold[(speakers.index(u.speaker) + _NUMBERS[u.words[0]] + style) % 2].append(u)
    return fold


def write_speaker_folds(
    data: Path, utterances: Sequence[Utterance], numbers: Sequence[int], out: Path
) -> list[str]:
    """Write a leave-one-speaker-out fold for each speaker, and return the folds' names.

    Gzip files can be concatenated, so each speaker's cuts are encoded only once.
    """
    own = {group[0].speaker: group for group in by_speaker(utterances)}
    if len(own) < 2:
        raise UserError(f"{data} has one speaker, and leaving one out takes at least two.")
    folds = named_speakers(utterances, numbers, "loso") or list(own)
    for speaker, group in own.items():
        write_data_dir(out / speaker / "test", group)
    cuts = {speaker: (out / speaker / "test" / CUTS).read_bytes() for speaker in own}
    for speaker in own.keys() - folds:
        shutil.rmtree(out / speaker)
    for speaker in console.progress(folds, len(folds), "folds"):
        train, others = out / speaker / "train", [name for name in own if name != speaker]
        train.mkdir()
        (train / CUTS).write_bytes(b"".join(cuts[name] for name in others))
        carry_features([data], [u for name in others for u in own[name]], train)
        carry_features([data], own[speaker], out / speaker / "test")
    return folds


def facts_of_split(facts: CorpusFacts, split: Split, fold: Fold, as_published: bool) -> CorpusFacts:
    """Print a split's counts, and return the corpus's facts with the notes on the split.

    ``as_published`` says that the copy is complete and that the test speakers are the usual ones.
    """
    counts = len(fold.train), len(fold.test)
    expected = PUBLISHED_COUNTS.get(split, counts)
    console.say(f"  {split}: {counts[0]} training and {counts[1]} test tokens")
    notes = shared_speaker_notes(*({u.speaker for u in part} for part in fold))
    if untrained := sorted({u.words[0] for u in fold.test} - {u.words[0] for u in fold.train}):
        notes.append(
            f"{len(untrained)} test logatomes are not in training, such as {untrained[0]}."
        )
    if counts != expected and not facts.synthetic:
        notes.append(
            f"The split {split} has {counts[0]} training and {counts[1]} test tokens here, "
            f"and {expected[0]} and {expected[1]} in its publication."
        )
    for note in notes:
        console.say(f"  {note}")
    # Only the counts of Sets V and D follow from the corpus. The others are not fully specified.
    counted = counts == expected or split not in ("set_v", "set_d")
    published = as_published and counted and not facts.synthetic
    return replace(facts, published_counts=published, notes=facts.notes + notes)


def representative_speakers(
    utterances: Sequence[Utterance], accuracies: dict[str, float]
) -> dict[str, list[str]]:
    """Return test speakers for Sets V and D, as in section 3.2.3 of Meyer (2009).

    They are those whose accuracy is closest to the mean of all. Set V has two men and two women
    without dialect, and Set D one man and one woman from every dialect.
    """
    mean = fmean(accuracies.values())
    groups: dict[tuple[str, str | None], set[str]] = defaultdict(set)
    for u in utterances:
        if u.speaker in accuracies:
            groups[u.conditions["dialect"], u.gender].add(u.speaker)
    chosen: dict[str, list[str]] = {"set_v": [], "set_d": []}
    for (dialect, _), speakers in groups.items():
        ranked = sorted(speakers, key=lambda name: (abs(accuracies[name] - mean), name))
        chosen["set_v"] += ranked[:2] if dialect == NO_DIALECT else []
        chosen["set_d"] += ranked[:1]
    return {split: sorted(speakers) for split, speakers in chosen.items()}
