"""Normalise transcripts that are written as prose, by the rule of docs/new_corpus.md."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache

from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.files import to_nfc

PROSE_SHARE = 0.1  # of the transcripts, from which a corpus counts as prose
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"  # kana and Han
_STOPS = ".,!?;\u2026\u3002\uff0c\uff01\uff1f\u0964\u0965\u061f\u060c\u06d4\u0589\u1362"
_PROSE = re.compile(rf"\S\S[{_STOPS}]\W{{0,2}}$|[^\s,], |[{_UNSPACED}]{{4}}")
_TAG = re.compile(r"<[^<>]+>|\[[^][]+\]")
_APOSTROPHES = str.maketrans("\u2019\u2018`\u00b4", "''''")
_SPOKEN = "%&@#"  # Unicode counts these as punctuation.
_JOINERS = "\u200c\u200d"  # They change how Persian and Indic words are spelled.


@cache
def _mask(character: str) -> str:
    """Return L for what belongs to a word, H for what is one alone, and else the character."""
    kind = unicodedata.category(character)
    if kind[0] != "P" and re.fullmatch(f"[{_UNSPACED}]", character):
        return "H"
    if kind == "Cf" and character not in _JOINERS:
        return "f"
    if kind == "Nd":
        return "0"
    return "L" if kind[0] != "P" or character in _SPOKEN else character


def _lower(word: str) -> str:
    return to_nfc(word.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower())


class Normaliser:
    """This turns what stands between spaces into words, spelled as a lexicon spells them."""

    def __init__(self, lexicon: Collection[str]) -> None:
        self._lexicon = lexicon
        self._by_lower = {_lower(word): word for word in sorted(lexicon)}
        self.words = cache(self._words)

    def _known(self, word: str) -> str | None:
        return word if word in self._lexicon else self._by_lower.get(_lower(word))

    def _words(self, token: str) -> list[tuple[str, str]]:
        """Return each word with the part of the token that it stands for."""
        # A lexicon that has "in." for inches has "in" too, which is likelier before a full stop.
        if word := self._known(token.rstrip(_STOPS)) or self._known(token):
            return [(word, token)]
        if (tag := _TAG.match(token)) and not any(map(str.isalnum, token[tag.end() :])):
            return [(self._known(tag[0]) or tag[0], token)]
        plain = token.translate(_APOSTROPHES)
        mask = "".join(map(_mask, plain))
        spans = [
            m.span() for m in re.finditer(r"H|[L0](?:[L0f]|'(?=[L0])|(?<=0)[.,:](?=0))*", mask)
        ]
        if spans[1:] and self._known(plain[spans[0][0] : spans[-1][1]]):
            spans = [(spans[0][0], spans[-1][1])]
        edges = [0, *(start for start, _ in spans[1:]), len(token)]
        found = []
        for number, (start, end) in enumerate(spans):
            word = "".join(c for c in plain[start:end] if _mask(c) != "f")
            found.append(
                (self._known(word) or _lower(word), token[edges[number] : edges[number + 1]])
            )
        return found

    def is_prose(self, text: str) -> bool:
        """Tell whether a text has a sentence's punctuation, or a word in another letter case."""
        lacking = [token for token in text.split() if token not in self._lexicon]
        return bool(lacking) and (bool(_PROSE.search(text)) or any(map(self._known, lacking)))


def normalise_all(
    utterances: Sequence[Utterance], lexicon: Collection[str], choice: str
) -> list[str]:
    """Normalise the transcripts in place if ``choice`` is true, or is auto and they are prose.

    Return a note if any has changed.
    """
    normaliser, spoken = Normaliser(lexicon), [u for u in utterances if u.text]
    if choice == "auto":
        count = sum(normaliser.is_prose(utterance.text or "") for utterance in spoken)
        choice = "true" if count >= PROSE_SHARE * len(spoken) else "false"
    changed = 0
    for utterance in spoken if choice == "true" else ():
        pairs = [pair for token in utterance.words for pair in normaliser.words(token)]
        if (words := [word for word, _ in pairs]) != utterance.words:
            changed += 1
            utterance.text, utterance.spelling = " ".join(words), " ".join(s for _, s in pairs)
    note = f"{changed} transcripts are normalised. --normalise false leaves them as they are."
    return [note] if changed else []
