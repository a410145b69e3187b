"""Synthetic German logatomes in OLLO's folders, styles and dialects."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.audio.wav import write_wav
from icefall_ext.corpora.ollo.layout import (
    DIALECTS,
    LOGATOMES,
    LONG_VOWELS,
    NO_DIALECT,
    RATE,
    REPETITIONS,
    SET_D_SPEAKERS,
    SET_V_SPEAKERS,
    STYLES,
    Logatome,
    speaker_name,
)
from icefall_ext.data.espeak import synthesiser
from icefall_ext.data.phone_labels import Segment
from icefall_ext.data.syllables import Manner, Talker, label_lines
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.tables import read_rows

SPEAKERS = range(1, 51)
# Ten per dialect, five of each gender; those of Set D have the letters that Meyer (2009) prints.
GENDERS = "MFMFMMFFMF" + "MFMFMFMFFM" + "MFFMFMFMFM" + "FMFMFMFMMF" + "FMFMFMFMFM"
LABELLED_SPEAKERS = (1, 3, 4)
MANNERS = {
    row["style_or_dialect"]: Manner(*(row.number(field.name) for field in fields(Manner)))
    for row in read_rows(Path(__file__).with_name("standin_manners.tsv"), ["style_or_dialect"])
}
ESPEAK = {vowel: f"{vowel}:" for vowel in LONG_VOWELS} | {"a:": "A:"}
ACCENTS = {"FR": {"I": "i", "U": "u"}}  # French has no lax vowels
PEAK, NOISE_FLOOR = 0.99, 0.003  # the floor is relative to the speech's RMS


class Take(NamedTuple):
    """One token to synthesise."""

    speaker: int
    logatome: int
    style: str
    repetition: int
    silence: float = 0.15  # the most seconds before and after


def dialect_of(speaker: int) -> str:
    """Return the dialect of a speaker, who is numbered from 1."""
    return list(DIALECTS)[(speaker - 1) // 10]


def plan(size: str, seed: int) -> list[Take]:
    """Return the takes of a stand-in. At the real size, speakers without dialect say all."""
    rng = np.random.default_rng(seed)
    takes = []
    for speaker in SPEAKERS:
        if size == "real" and dialect_of(speaker) == NO_DIALECT:
            everything = product(LOGATOMES, STYLES, range(1, REPETITIONS + 1))
            takes += [Take(speaker, *take, silence=0.5) for take in everything]
        else:
            takes += _few_takes(speaker, rng)
    return takes


def _few_takes(speaker: int, rng: np.random.Generator) -> Iterator[Take]:
    """Yield a speaker's takes in the small stand-in.

    Speakers with a dialect say a sixth of the logatomes, unless Set D tests on them.
    """
    plain = dialect_of(speaker) == NO_DIALECT
    for logatome in LOGATOMES:
        if plain or speaker in SET_D_SPEAKERS or (logatome + speaker) % 6 == 0:
            others = (2 if speaker in SET_V_SPEAKERS else 3) if plain else int(rng.random() < 0.1)
            for style in ["normal", *rng.permutation(STYLES[:-1])[:others].tolist()]:
                yield Take(speaker, logatome, style, int(rng.integers(REPETITIONS)) + 1)


def _text(logatome: Logatome, take: Take) -> str:
    sounds = ESPEAK | ACCENTS.get(dialect_of(take.speaker), {})
    outer, middle, _ = (sounds.get(phone, phone) for phone in logatome.phones)
    stressed = f"'{outer}{middle}" if logatome.kind == "consonant" else f"{outer}'{middle}"
    return f"[[{stressed}{outer}]]" + ("?" if take.style == "question" else "")


def synthesise_ollo(root: Path, seed: int, size: str = "small") -> None:
    """Write a stand-in with all of OLLO's logatomes, styles, dialects and speakers."""
    write_takes(root, plan(size, seed), seed)


def write_takes(root: Path, takes: Sequence[Take], seed: int) -> None:
    """Synthesise these takes into OLLO's folders, with phone labels for some speakers."""
    rng = np.random.default_rng(seed)
    talkers = {number: Talker("de", GENDERS[number - 1].lower(), rng) for number in SPEAKERS}
    with synthesiser(seed) as speech:
        for take in progress(takes, len(takes), "speaking"):
            logatome, dialect = LOGATOMES[take.logatome], dialect_of(take.speaker)
            manner = MANNERS[take.style] * MANNERS[dialect]
            talker, text = talkers[take.speaker], _text(logatome, take)
            samples, phones = talker.utter(speech, text, logatome.phones, manner, RATE)
            before, after = (rng.uniform(0.7, 1, 2) * take.silence * RATE).astype(int).tolist()
            samples = np.pad(samples, (before, after))
            samples += rng.normal(0, NOISE_FLOOR, len(samples))
            speaker = speaker_name(take.speaker) + GENDERS[take.speaker - 1]
            name = (
                f"{speaker}_L{take.logatome:03d}_V{STYLES.index(take.style) + 1}_M1_"
                f"N{take.repetition}_CS{int(rng.random() < 0.015)}"
            )
            path = root / f"OLLO2.0_{dialect}/{speaker}_{dialect}/{name}.wav"
            write_wav(path, PEAK * samples / np.abs(samples).max(), RATE)
            if phones and take.speaker in LABELLED_SPEAKERS:
                start, end = before / RATE, (len(samples) - before) / RATE
                pauses = Segment(-start, 0, "<p:>"), Segment(phones[-1].end, end, "<p:>")
                lines = label_lines([pauses[0], *phones, pauses[1]], start)
                write_lines(path.with_suffix(".label"), (f"{line} 0.0" for line in lines))
