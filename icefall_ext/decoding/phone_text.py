"""Transcripts as phones, each word in the pronunciation that fits its audio best."""

from icefall_ext.models.alignment import FRAMES, PHONE, align
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.trainer import TrainingData


def spoken_phones(data: TrainingData, model: Model) -> list[list[str]]:
    """Without silence. An utterance that cannot be aligned takes the likeliest pronunciations."""
    lang, names = data.lang, model.topology.phones
    likeliest = {e.word: e.phones for e in sorted(lang.entries, key=lambda e: e.probability)}
    strings = (
        [names[phone] for phone in segments[segments[:, FRAMES] > 0, PHONE].tolist()]
        or [phone for word in words for phone in likeliest[lang.words[word]]]
        for segments, words in zip(align(data, model).segments, data.transcripts, strict=True)
    )
    return [[p for p in phones if p not in lang.topology.silence] for phones in strings]
