"""Find pronunciations for the words of transcripts, however the user spelt them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.alignment.graphs import UNKNOWN, with_filler
from icefall_ext.lang.defaults import letters_of
from icefall_ext.lang.dictionary import RESERVED_WORDS, Entry, read_lexicon
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.pronunciations import without_stress
from icefall_ext.lang.transcripts import Normaliser
from icefall_ext.lang.tree import Tree
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.pipeline.files import to_nfc


class Token(NamedTuple):
    word: str  # as the lexicon has it, or else normalised
    spelling: str  # as the transcript has it


class Lexicon:
    """This splits texts into words, and pronounces those. ``espeak`` is a language of eSpeak NG."""

    def __init__(self, entries: Sequence[Entry], espeak: str = "") -> None:
        self._given, self._espeak = entries, espeak
        self._entries: dict[str, list[Entry]] = {}
        for entry in entries:
            self._entries.setdefault(entry.word, []).append(entry)
        self._normaliser = Normaliser(set(self._entries))

    def tokens(self, text: str) -> list[Token]:
        parts = (part for part in to_nfc(text).split() if part not in RESERVED_WORDS)
        found = (self._normaliser.words(part) for part in parts)
        return [Token(*pair) for pairs in found for pair in pairs]

    def pronounce(self, words: Collection[str]) -> dict[str, list[Entry]]:
        """Return each word's entries, which are none if nothing gives it a pronunciation."""
        if missing := sorted(word for word in words if word not in self._entries):
            self._entries |= {word: [] for word in missing}
            self._entries |= {entry.word: [entry] for entry in self._guessed(missing)}
        return {word: self._entries[word] for word in sorted(words)}

    def _guessed(self, words: list[str]) -> list[Entry]:
        if self._espeak:
            from icefall_ext.lang.espeak_lexicon import pronounce

            return pronounce(words, self._espeak, self._given)
        # A lexicon of letters may also have a few noises, and a tag such as [cough] has no letters.
        if 2 * sum(e.phones == letters_of(e.word) for e in self._given) >= len(self._given):
            return [Entry(word, 1.0, letters_of(word)) for word in words if word[0] not in "<["]
        return []


@dataclass(frozen=True)
class Vocabulary:
    """This holds the words of some transcripts, for one model with the phones of ``graphs``."""

    lang: Lang
    tree: Tree
    unknown: Counter[str]  # the words without a pronunciation in the model's phones

    @classmethod
    def of(
        cls, model: AcousticModel, lexicon: Lexicon, pause: str | None, tokens: Iterable[Token]
    ) -> "Vocabulary":
        """``pause`` is the lexicon's optional silence, if it has one."""
        counts = Counter(token.word for token in tokens)
        phones, entries = set(model.topology.phones), {}
        for word, own in lexicon.pronounce(counts).items():
            # A model without stress marks serves a lexicon that has them.
            ways = (e if phones >= set(e.phones) else _unstressed(e) for e in own)
            entries[word] = list({e.phones: e for e in ways if phones >= set(e.phones)}.values())
        unknown = Counter({word: count for word, count in counts.items() if not entries[word]})
        entries |= {word: [Entry(word, 1.0, (UNKNOWN,))] for word in unknown}
        topology, tree = with_filler(model.topology, model.tree)
        flat = [entry for own in entries.values() for entry in own]
        lang = Lang(flat, topology, _pause(model, pause), 0.5, True, None, [])
        return cls(lang, tree, unknown)

    def numbered(self, tokens: Sequence[Token]) -> list[int]:
        return [self.lang.word_ids[token.word] for token in tokens]

    def without_unknown(self, model: AcousticModel) -> Lang:
        """Return the lang of the words that the model itself can recognise."""
        entries = [entry for entry in self.lang.entries if entry.word not in self.unknown]
        return replace(self.lang, entries=entries, topology=model.topology)


def _unstressed(entry: Entry) -> Entry:
    return entry._replace(phones=tuple(without_stress(entry.phones)))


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
