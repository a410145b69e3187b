"""This module splits speakers into training and held-out sets."""

import random
from collections.abc import Container, Sequence

from icefall_ext.data.selection import by_speaker
from icefall_ext.data.utterance import Utterance, file_name
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import parse_count

MOST_FOLDS = 200
HELD_OUT_PART = 5  # a single split tests on a fifth of the speakers


def tested_speakers(utterances: Sequence[Utterance], split: str, seed: int) -> dict[str, list[str]]:
    """Return the test speakers by fold name, for ``speakers``, ``loso`` or a number of folds."""
    speakers = [own[0].speaker for own in by_speaker(utterances)]
    if len(speakers) < 2:
        raise UserError("the corpus has one speaker. Give its training and test sets yourself.")
    if split == "loso":
        if len(speakers) > MOST_FOLDS:
            raise UserError(
                f"--split loso: the limit is {MOST_FOLDS} speakers. Give a number of folds."
            )
        names = [file_name(speaker).replace(".", "%2E") for speaker in speakers]
        if len({name.casefold() for name in names}) < len(names) or "1" in names:
            names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
        return {name: [speaker] for name, speaker in zip(names, speakers, strict=True)}
    random.Random(seed).shuffle(speakers)
    if split == "speakers":
        return {"1": speakers[: max(round(len(speakers) / HELD_OUT_PART), 1)]}
    if not split.isdecimal():
        raise UserError(f"--split: '{split}' is not given, speakers, loso or a number of folds.")
    count = parse_count(split, "--split", 2, min(len(speakers), MOST_FOLDS))
    return {str(number): fold for number, fold in enumerate(speaker_folds(speakers, count), 1)}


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
