"""This module holds the alignment of one recording, and says what in it is doubtful."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from icefall_ext.data.phone_labels import Segment

POOR_FIT, NOT_SAID, NOT_TRANSCRIBED = "fits badly", "not said", "not transcribed"
LONGEST_PAUSE_IN_GAP = 2.0  # seconds, up to which two stretches of untranscribed speech are one


class AlignedWord(NamedTuple):
    """This is a word of a transcript. One that was not said ends where it starts."""

    word: str  # as the transcript spells it
    start: float  # seconds
    end: float
    score: float  # nats per frame, against a free loop of all states; not a number if not said
    doubt: str  # POOR_FIT, NOT_SAID or nothing
    normalised: str  # as the lexicon spells it


class Doubt(NamedTuple):
    """This is a place where a transcript and its audio seem to differ."""

    start: float
    end: float
    problem: str  # POOR_FIT, NOT_SAID or NOT_TRANSCRIBED
    words: str


@dataclass(frozen=True)
class Alignment:
    """This holds the times of all of a transcript's words, and how well they fit the audio."""

    words: list[AlignedWord]
    phones: list[Segment]  # with silence, and without the untranscribed speech
    untranscribed: list[tuple[float, float]]  # the starts and ends of speech that has no words
    score: float  # as a word's, over all the speech, with the cost of what was passed over
    speech_seconds: float
    seconds: float

    @property
    def said(self) -> list[AlignedWord]:
        return [word for word in self.words if word.doubt != NOT_SAID]

    @property
    def word_marks(self) -> list[Segment]:
        return [Segment(word.start, word.end, word.word) for word in self.said]

    @property
    def doubts(self) -> list[Doubt]:
        """Return the doubtful places in order of time. Neighbours with the same problem are one."""
        found = [Doubt(start, end, NOT_TRANSCRIBED, "") for start, end in self.untranscribed]
        for problem, run in groupby(self.words, lambda word: word.doubt):
            if problem:
                words = list(run)
                text = " ".join(word.word for word in words)
                found.append(Doubt(words[0].start, words[-1].end, problem, text))
        return sorted(found)

    @property
    def doubtful(self) -> bool:
        return bool(self.untranscribed) or any(word.doubt for word in self.words)

    @classmethod
    def joined(cls, parts: Sequence["Alignment"]) -> "Alignment":
        """Join the alignments of consecutive pieces, which are timed in the whole recording."""
        words = [word for part in parts for word in part.words]
        starts = [word.start for word in words if word.doubt != NOT_SAID]
        gaps: list[tuple[float, float]] = []
        for start, end in (gap for part in parts for gap in part.untranscribed):
            is_near = gaps and start - gaps[-1][1] < LONGEST_PAUSE_IN_GAP
            if is_near and bisect_left(starts, gaps[-1][1]) == bisect_left(starts, start):
                start = gaps.pop()[0]
            gaps.append((start, end))
        speech = sum(part.speech_seconds for part in parts)
        score = sum(part.score * part.speech_seconds for part in parts) / speech
        phones = [phone for part in parts for phone in part.phones]
        return cls(words, phones, gaps, round(score, 3), speech, parts[-1].seconds)
