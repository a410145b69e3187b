"""Find pronunciations for the words of transcripts, however the user spelt them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from icefall_ext.alignment.graphs import UNKNOWN, with_filler
from icefall_ext.lang.defaults import _letters as letters_of
from icefall_ext.lang.dictionary import Entry, read_lexicon
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.tree import Tree
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.pipeline.files import to_nfc


def plain_form(word: str) -> str:
    return re.sub(r"^\W+|\W+$", "", unicodedata.normalize("NFC", word).lower())


class Lexicon:
    """This looks words up as they are spelt, and else without their case and punctuation."""

    def __init__(self, entries: Iterable[Entry], language: str = "") -> None:
        self._language = language
        self._entries: dict[str, list[Entry]] = {}
        for entry in entries:
            self._entries.setdefault(entry.word, []).append(entry)

    @cached_property
    def _by_plain_form(self) -> dict[str, str]:
        return {plain_form(word) or word: word for word in sorted(self._entries, reverse=True)}

    @cached_property
    def _is_of_letters(self) -> bool:
        """Tell whether the words are spelt in letters. A few, such as noises, may not be."""
        spelt = (own[0].phones == letters_of(word) for word, own in self._entries.items())
        return 2 * sum(spelt) >= len(self._entries)

    def key(self, spelling: str) -> str:
        """Return the lexicon's word, or else the plain form, which for punctuation is empty."""
        if spelling in self._entries:
            return spelling
        return self._by_plain_form.get(plain := plain_form(spelling), plain)

    def words_in(self, text: str) -> list[str]:
        return [word for word in to_nfc(text).split() if self.key(word)]

    def pronounce(self, keys: Iterable[str]) -> dict[str, list[Entry]]:
        """Return each word's entries, which are none if nothing gives it a pronunciation."""
        found = {key: self._entries.get(key) or self._compound(key) for key in keys}
        missing = [key for key, entries in found.items() if not entries]
        if missing and self._is_of_letters:
            found |= {key: [Entry(key, 1.0, letters_of(key))] for key in missing}
        return found

    def _compound(self, key: str) -> list[Entry]:
        parts = [self._entries.get(self.key(part), []) for part in re.split(r"[-/_\s]+", key)]
        if not all(parts):
            return []
        likeliest = (max(own, key=lambda entry: entry.probability) for own in parts)
        return [Entry(key, 1.0, tuple(phone for entry in likeliest for phone in entry.phones))]


@dataclass(frozen=True)
class Vocabulary:
    """This holds the words of some transcripts, for one model with the phones of ``graphs``."""

    lang: Lang
    tree: Tree
    keys: dict[str, str]  # by spelling
    unknown: Counter[str]  # the words without a pronunciation in the model's phones

    @classmethod
    def of(
        cls, model: AcousticModel, lexicon: Lexicon, pause: str | None, spellings: Iterable[str]
    ) -> "Vocabulary":
        """``pause`` is the lexicon's optional silence, if it has one."""
        counts = Counter(spellings)
        keys = {spelling: lexicon.key(spelling) for spelling in counts}
        phones, entries = set(model.topology.phones), {}
        for key, own in lexicon.pronounce(sorted(set(keys.values()))).items():
            ways = (tuple(p if p in phones else p.rstrip("012") for p in e.phones) for e in own)
            usable = (e._replace(phones=way) for e, way in zip(own, ways, strict=True))
            entries[key] = list({e.phones: e for e in usable if phones >= set(e.phones)}.values())
        unknown: Counter[str] = Counter()
        for spelling, count in counts.items():
            if not entries[keys[spelling]]:
                unknown[keys[spelling]] += count
        entries |= {key: [Entry(key, 1.0, (UNKNOWN,))] for key in unknown}
        topology, tree = with_filler(model.topology, model.tree)
        flat = [entry for own in entries.values() for entry in own]
        lang = Lang(flat, topology, _pause(model, pause), 0.5, True, None, [])
        return cls(lang, tree, keys, unknown)

    def numbered(self, words: Sequence[str]) -> list[int]:
        return [self.lang.word_ids[self.keys[word]] for word in words]

    def without_unknown(self, model: AcousticModel) -> Lang:
        """Return the lang of the words that the model itself can recognise."""
        entries = [entry for entry in self.lang.entries if entry.word not in self.unknown]
        return replace(self.lang, entries=entries, topology=model.topology)


def _pause(model: AcousticModel, optional: str | None) -> str | None:
    """Return the optional silence, unless it is only a short pause. Then return the longest."""
    topology = model.topology
    silent = np.flatnonzero(topology.is_silence).tolist()
    lasting = [topology.phones[n] for n in silent if not topology.matrices[n][0, -1]]
    if optional in lasting:
        return optional
    longest = max(silent, key=lambda number: topology.sizes[number], default=None)
    return None if longest is None else topology.phones[longest]


def read_words(path: Path) -> tuple[list[Entry], str | None]:
    """Return the entries of a lexicon file or a lang directory, and its optional silence."""
    if not path.is_dir():
        return read_lexicon(path), None
    lang = Lang.read(path)
    return lang.entries, lang.optional_silence
