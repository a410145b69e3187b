"""The Consonant Challenge's closed sets and dictionaries."""

from collections.abc import Sequence
from pathlib import Path

from icefall_ext.corpora.consonant_challenge.layout import (
    ANY_VOWEL,
    CONSONANTS,
    ITEMS,
    VOWELS,
    Item,
)
from icefall_ext.data.task_files import THREE_STATES, Alternative, write_dictionary, write_task
from icefall_ext.data.tokens import Token

_WITHOUT_VOWELS = [Item(ANY_VOWEL, consonant, ANY_VOWEL) for consonant in CONSONANTS]


def alternative(item: Item, known_vowels: bool = False) -> Alternative:
    """Return an item's entry in its closed set.

    Listeners chose among 24 consonants and were not told the vowels, so one set has all items.
    Items labelled only with their consonant have a set of their own, of words such as VbV.
    """
    if known_vowels or item.first == ANY_VOWEL:
        return Alternative(f"{item.first}_{item.last}", item.word, item.consonant)
    return Alternative("vcv", item.word, item.consonant)


def _pronunciations(item: Item, marks: tuple[str, str]) -> list[tuple[str, list[str]]]:
    return [
        (item.word, [VOWELS[first] + marks[0], item.consonant, VOWELS[last] + marks[1]])
        for first in VOWELS
        for last in VOWELS
        if item.first in (first, ANY_VOWEL) and item.last in (last, ANY_VOWEL)
    ]


def write_challenge(tokens: Sequence[Token], data: Path, cut: bool, known_vowels: bool) -> None:
    """Write the manifests, closed sets and dictionaries. ``cut`` trims noisy tokens to speech."""
    if cut:
        tokens = [t if t.utterance.snr == "clean" else t.cut_to_speech() for t in tokens]
    words, items = {token.utterance.text for token in tokens}, ITEMS
    if any(item.word in words for item in _WITHOUT_VOWELS):
        items = ITEMS + _WITHOUT_VOWELS
    alternatives = {item.word: alternative(item, known_vowels) for item in items}
    for token in tokens:
        presented = alternatives[token.utterance.words[0]].conditions("consonant")
        token.utterance.conditions = presented | token.utterance.conditions
    write_task(data, tokens, alternatives.values())
    pooled, by_place = (
        [entry for item in items for entry in _pronunciations(item, marks)]
        for marks in (("", ""), ("1", "2"))
    )
    write_dictionary(data / "local/dict", pooled)
    write_dictionary(data / "local/dict_baseline", by_place, (), (), [THREE_STATES])
