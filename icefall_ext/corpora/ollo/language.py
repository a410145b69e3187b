"""OLLO's closed sets and dictionaries, and its labels in the dictionaries' phones."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from icefall_ext.corpora.ollo.layout import CONSONANTS, LOGATOMES, OTHER_LENGTH, Logatome
from icefall_ext.data.phone_labels import SILENCE, Segment, spoken
from icefall_ext.data.task_files import (
    THREE_STATES,
    Alternative,
    Pronunciation,
    write_dictionary,
    write_task,
)
from icefall_ext.data.tokens import Token

ALTERNATIVES = {n: Alternative(it.closed_set, it.word, it.middle) for n, it in LOGATOMES.items()}
GLOTTAL_STOPS = ("?", "Q")
# German SAMPA marks every long vowel, and the inventory only a:.
_POOLED = {phone: phone for phone in [*CONSONANTS, *OTHER_LENGTH]} | {f"{v}:": v for v in "eiou"}


def write_ollo(tokens: Sequence[Token], data: Path) -> None:
    """Write the manifest, the closed sets and the three dictionaries."""
    write_task(data, tokens, sorted(ALTERNATIVES.values(), key=lambda it: it.closed_set))
    logatomes = LOGATOMES.values()
    write_dictionary(data / "local/dict", [(it.word, it.phones) for it in logatomes])
    variants = [variant for logatome in logatomes for variant in _length_variants(logatome)]
    write_dictionary(data / "local/dict_variants", variants)
    # The papers train one recogniser per outer phoneme, so not even silence is shared.
    separate = [
        (it.word, [f"{phone}.{it.outer}" for phone in (SILENCE, *it.phones, SILENCE)])
        for it in logatomes
    ]
    silences = sorted({phones[0] for _, phones in separate})
    write_dictionary(data / "local/dict_baseline", separate, silences, (), [THREE_STATES])


def _length_variants(logatome: Logatome) -> Iterator[Pronunciation]:
    """Yield the pronunciations with each vowel short or long.

    They make words sound alike, so they serve only for alignment.
    """
    choices = [dict.fromkeys([phone, OTHER_LENGTH.get(phone, phone)]) for phone in logatome.phones]
    return ((logatome.word, phones) for phones in product(*choices))


def pooled_segments(segments: Sequence[Segment], logatome: Logatome) -> list[Segment]:
    """Return the labels in the dictionary's phones, or nothing if they are not three phones.

    A glottal stop joins the vowel after it, and t and s join. A symbol outside the inventory,
    such as z or @, stands for the logatome's phone at its place.
    """
    joined: list[Segment] = []
    for segment in segments:
        before = joined[-1].phone if joined else ""
        if before in GLOTTAL_STOPS:
            joined[-1] = segment._replace(start=joined[-1].start)
        elif (before, segment.phone) == ("t", "s"):
            joined[-1] = Segment(joined[-1].start, segment.end, "ts")
        else:
            joined.append(segment)
    if len(spoken(joined)) != len(logatome.phones):
        return []
    intended = iter(logatome.phones)
    return [
        Segment(start, end, phone if phone == SILENCE else _POOLED.get(phone, next(intended)))
        for start, end, phone in joined
    ]
