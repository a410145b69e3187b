"""The Lombard paper's words cut from AN4, each also in a simulated Lombard style."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.audio.lombard import Sound, simulate_lombard
from icefall_ext.audio.options import LombardStyle
from icefall_ext.audio.wav import write_wav
from icefall_ext.corpora.lombard.reader import PAPERS_SPEAKERS
from icefall_ext.corpora.lombard.words import AN4_MARK, COLUMNS, NORMAL, SIMULATED, TABLE, word_of
from icefall_ext.data.ctm import read_ctm
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.data.phone_labels import SILENCE, Segment, within
from icefall_ext.data.utterance import Utterance, file_name
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.tables import write_rows

MARGIN = 0.1  # the most seconds of an adjoining pause that a word keeps
WINDOW = 0.025  # seconds of the aligner's frames, whose times are those of their starts
SHIFT = 0.01
SOUNDS = {
    **dict.fromkeys(["IY", "EY", "OW"], Sound.LONG_VOWEL),
    **dict.fromkeys(["EH", "AH"], Sound.SHORT_VOWEL),
    **dict.fromkeys(["M", "N", "R"], Sound.SONORANT),
    SILENCE.upper(): Sound.SILENCE,
}


class Cutting(NamedTuple):
    """One word's segment of an AN4 utterance."""

    word: str
    utterance: Utterance  # with the word's start and duration
    phones: list[Segment]  # timed from that start


def choose_speakers(utterances: Sequence[Utterance], which: str) -> set[str]:
    """Return the ``balanced`` speakers, the ``spare`` others, or ``all``.

    The balanced ones are the 24 of each gender who say the most different words.
    """
    words: dict[str, set[str]] = defaultdict(set)
    for u in utterances:
        words[u.speaker].update(filter(None, map(word_of, u.words)))
    balanced: set[str] = set()
    for gender in "fm":
        names = {u.speaker for u in utterances if u.gender == gender}
        balanced.update(sorted(names, key=lambda n: (-len(words[n]), n))[: PAPERS_SPEAKERS // 2])
    return {"balanced": balanced, "spare": set(words) - balanced, "all": set(words)}[which]


def cuttings(utterances: Sequence[Utterance], marks: Path) -> Iterator[Cutting]:
    """Yield the tokens of the 21 words in these utterances, by the CTM files in ``marks``."""
    words, phones = read_ctm(marks / "ctm"), read_ctm(marks / "phones.ctm")
    for utterance in utterances:
        own = phones[utterance.id]
        pauses = [phone for phone in own if SOUNDS.get(phone.phone) is Sound.SILENCE]
        before, after = {p.end: p.start for p in pauses}, {p.start: p.end for p in pauses}
        for start, end, label in words[utterance.id]:
            if word := word_of(label):
                first = max(before.get(start, start), start - MARGIN)
                last = min(after.get(end, end), end + MARGIN)
                # A frame stands for the shift in the middle of its window.
                offset = round(first + (WINDOW - SHIFT) / 2, 4)
                token = replace(utterance, start=offset, duration=round(last - first, 4))
                yield Cutting(word, token, within(own, first, last))


def write_an4_words(
    tokens: Sequence[Cutting], style: LombardStyle, seed: int, executor: Executor, root: Path
) -> None:
    """Write each token as a WAV file in both styles, and the corpus's table."""
    if not tokens:
        raise UserError("these speakers of AN4 say none of the 21 words.")
    rows = []
    styled = executor.map(partial(_styles, style, seed), tokens, "cutting")
    for token, (rate, versions) in zip(tokens, styled, strict=True):
        u = token.utterance
        for name, samples in versions.items():
            file = f"{name}/{file_name(u.id)}-{round(1000 * u.start):06d}-{token.word}.wav"
            write_wav(root / file, samples, rate)
            rows.append([file, token.word, u.speaker, u.gender, name])
    write_rows(root / TABLE, COLUMNS, rows)
    (root / AN4_MARK).write_text(
        "Words from AN4 (Carnegie Mellon University), cut at model-labelled times.\n"
        "Their Lombard style is simulated.\n"
    )


def _styles(style: LombardStyle, seed: int, token: Cutting) -> tuple[int, dict[str, np.ndarray]]:
    _, utterance, phones = token
    samples = load_samples(utterance, "sum") / FULL_SCALE
    rng = np.random.default_rng([seed, zlib.crc32(utterance.speaker.encode())])
    sounds = [(end, SOUNDS.get(phone, Sound.OBSTRUENT)) for _, end, phone in phones]
    rate = utterance.audio.rate
    simulated = simulate_lombard(samples, rate, sounds, style.of_talker(rng.uniform(-1, 1, 4)))
    simulated /= max(np.abs(simulated).max(), 1)
    return rate, {NORMAL: samples, SIMULATED: simulated}
