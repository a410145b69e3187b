"""This module splits speakers into training and held-out sets."""

import random
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from icefall_ext.data.facts import shared_speaker_notes
from icefall_ext.data.utterance import Utterance, file_name
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import parse_count

MOST_FOLDS = 200
RESERVED_NAMES = {"1", "folds", "pool"}  # They have other meanings in the folder of the folds.
HELD_OUT_PART = 5  # a single split tests on a fifth of the speakers


def voice_of(speaker: str) -> str:
    """Return a speaker's name without the prefix that Kaldi gives to speed-perturbed copies."""
    return re.sub(r"^sp\d\.\d+-", "", speaker)


def tested_speakers(utterances: Sequence[Utterance], split: str, seed: int) -> dict[str, list[str]]:
    """Return the test speakers by fold name, for ``speakers``, ``loso`` or a number of folds."""
    names = defaultdict(list)
    for speaker in sorted({utterance.speaker for utterance in utterances}):
        names[voice_of(speaker)].append(speaker)
    folds = _tested(sorted(names), split, seed)
    return {fold: [name for voice in own for name in names[voice]] for fold, own in folds.items()}


def _tested(speakers: list[str], split: str, seed: int) -> dict[str, list[str]]:
    if len(speakers) < 2:
        raise UserError("the corpus has one speaker. Give its training and test sets yourself.")
    if split == "loso":
        if len(speakers) > MOST_FOLDS:
            raise UserError(
                f"--split loso: the limit is {MOST_FOLDS} speakers. Give a number of folds."
            )
        names = [file_name(speaker).replace(".", "%2E") for speaker in speakers]
        is_taken = not RESERVED_NAMES.isdisjoint(names)
        if is_taken or len({name.casefold() for name in names}) < len(names):
            names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
        return {name: [speaker] for name, speaker in zip(names, speakers, strict=True)}
    random.Random(seed).shuffle(speakers)
    if split == "speakers":
        return {"1": speakers[: max(round(len(speakers) / HELD_OUT_PART), 1)]}
    if not split.isdecimal():
        raise UserError(f"--split: '{split}' is not given, speakers, loso or a number of folds.")
    count = parse_count(split, "--split", 2, min(len(speakers), MOST_FOLDS))
    return {str(number): fold for number, fold in enumerate(speaker_folds(speakers, count), 1)}


def split_notes(folds: Iterable[Sequence[Sequence[Utterance]]]) -> list[str]:
    """Return what the results must say about these pairs of a training and a test set."""
    voices: set[str] = set()
    repeated: set[str] = set()
    unlabelled: set[str] = set()
    new_words: set[str] = set()
    for train, test in folds:
        trained, tested = (set(map(voice_of, {u.speaker for u in part})) for part in (train, test))
        voices |= trained & tested
        heard = {origin for u in train for origin in _origins(u)}
        repeated |= {u.id for u in test if not heard.isdisjoint(_origins(u))}
        unlabelled |= {u.id for part in (train, test) for u in part if u.speaker == u.id}
        new_words |= {w for u in test for w in u.words} - {w for u in train for w in u.words}
    findings = {
        "test utterances are also in training, themselves or as copies": repeated,
        "utterances have no speaker label, so test speakers may also be in training": unlabelled,
        "words of a test set are not in its training set": new_words,
    }
    notes = [f"{len(own)} {text}: {_some(own)}" for text, own in findings.items() if own]
    return shared_speaker_notes(voices, voices) + notes


def _some(names: set[str]) -> str:
    return ", ".join(sorted(names)[:3]) + (", ..." if len(names) > 3 else "")


def _origins(utterance: Utterance) -> list[object]:
    """Return what an utterance shares with its copies, and with its audio under another id."""
    origins: list[object] = [utterance.conditions.get("source_id", utterance.id)]
    if (recording := utterance.recording) and not recording.mixture:
        origins.append((recording.source, utterance.start, utterance.channel))
    return origins


def speaker_folds(shuffled: list[str], count: int) -> list[list[str]]:
    """Split speakers into ``count`` folds of nearly equal size. No fold is empty."""
    return [shuffled[fold::count] for fold in range(min(count, len(shuffled)))]


def held_out_mask(utterances: Sequence[Utterance], speakers: Container[str]) -> list[bool]:
    """Return, for each utterance, whether its speaker is one of those that are held out."""
    return [utterance.speaker in speakers for utterance in utterances]


def apart(utterances: Sequence[Utterance], tested: Container[str]) -> list[list[Utterance]]:
    """Return the utterances to train on, and those of the tested speakers."""
    pairs = list(zip(utterances, held_out_mask(utterances, tested), strict=True))
    return [[u for u, held in pairs if not held], [u for u, held in pairs if held]]
