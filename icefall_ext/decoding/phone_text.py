"""This module turns transcripts into phones, by the pronunciations that fit the audio best."""

from collections.abc import Sequence
from pathlib import Path

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.models.alignment import FRAMES, PHONE, align
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline.errors import refuse


def spoken_phones(data: TrainingData, model: Model) -> list[list[str]]:
    """Return each utterance's phones, without silence.

    An utterance that cannot be aligned takes the likeliest pronunciation of each word.
    """
    lang, names = data.lang, model.topology.phones
    likeliest = {e.word: e.phones for e in sorted(lang.entries, key=lambda e: e.probability)}
    strings = (
        [names[phone] for phone in segments[segments[:, FRAMES] > 0, PHONE].tolist()]
        or [phone for word in words for phone in likeliest[lang.words[word]]]
        for segments, words in zip(align(data, model).segments, data.transcripts, strict=True)
    )
    return [[p for p in phones if p not in lang.topology.silence] for phones in strings]


def read_phone_text(phone_data: Path, phones: Sequence[str]) -> dict[str, list[str]]:
    """Return the phones of each utterance of a steps/get_phone_text.sh directory, by id."""
    text = {u.id: u.words for u in read_data_dir(phone_data, need_text=True)}
    refuse(
        sorted({phone for string in text.values() for phone in string} - set(phones))[:10],
        f"{phone_data} must come from steps/get_phone_text.sh. These in it are no phones:",
    )
    return text
