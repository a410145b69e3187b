"""Write the free text of an outside recogniser as the references are written.

Case, punctuation and numerals carry no recognition error. Numbers are read in English.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from icefall_ext.scoring.edits import GAP, Edits

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
).split()
_UNIT_OF = {str(number): name for number, name in enumerate(_UNITS)}
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_POWERS = {1_000_000: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_NOUGHT = "\0"  # stands for the digit 0 until it is known whether that is 'zero' or 'oh'
_LONGEST_NUMBER = 9  # digits; more are read one by one
_REMARK = re.compile(r"\[[^][]*\]|\([^()]*\)|<[^<>]*>")  # such as [music]


def number_in_words(numeral: str) -> list[str]:
    """Return the words of a whole number, such as 'one hundred five'."""
    if len(numeral) > _LONGEST_NUMBER:
        return [_UNITS[int(digit)] for digit in numeral]
    number = int(numeral)
    if number < len(_UNITS):
        return [_UNITS[number]]
    size = next((size for size in _POWERS if number >= size), 10)
    count, rest = divmod(number, size)
    head = [_TENS[count - 2]] if size == 10 else [*number_in_words(str(count)), _POWERS[size]]
    return head + (number_in_words(str(rest)) if rest else [])


def _key(word: str) -> str:
    """Return a word without case and punctuation. A numeral below 20 is its English word."""
    word = unicodedata.normalize("NFKC", word).casefold()
    word = "".join(letter for letter in word if unicodedata.category(letter)[0] in "LMN")
    return _UNIT_OF.get(word, word)


def _pieces(word: str) -> list[str]:
    """Split a word at hyphens and other punctuation, and between letters and digits."""
    spaced = "".join(
        letter if unicodedata.category(letter)[0] in "LMN" or letter in "'\u2019" else " "
        for letter in unicodedata.normalize("NFKC", word)
    )
    return re.findall(r"\d+(?:(?:st|nd|rd|th)\b)?|[^\d\s]+", spaced.casefold())


def _readings(piece: str) -> Iterator[list[str]]:
    """Yield the words for which a piece may stand, with the usual reading first."""
    if piece.isdecimal():
        if len(piece) in (2, 4) and int(piece[0]) and int(piece[-2]):  # a number or a year
            yield [*number_in_words(piece[:2]), *(number_in_words(piece[2:]) if piece[2:] else [])]
        yield [_UNITS[int(digit)] if int(digit) else _NOUGHT for digit in piece]
        yield from (number_in_words(piece), [piece])
    elif piece[0].isdecimal():
        *head, last = number_in_words(piece[:-2])
        yield [*head, _ORDINALS.get(last, re.sub("y$", "ie", last) + "th")]
    elif key := _key(piece):
        yield from ([key], list(key), ["oh" if key == "o" else key])  # RUB may be three letters.


class Normaliser:
    """This writes text in the words of a vocabulary, as far as it can."""

    def __init__(self, vocabulary: Iterable[str]) -> None:
        self._words = set(vocabulary)
        self._by_key = {_key(word): word for word in sorted(self._words) if _key(word)}
        self._case = str.upper if "".join(self._words).isupper() else str.lower

    def __call__(self, text: str, reference: Sequence[str]) -> list[str]:
        """Return the words of a text.

        Writing tells neither 'zero' from 'oh' nor 'twenty five' from 'two five'. As with sclite's
        alternations, such a numeral is read as the reference has it, if the reference has it.
        """
        text = _REMARK.sub(lambda found: found[0] if found[0] in self._words else " ", text)
        ref_keys, words = list(map(_key, reference)), []
        for word in text.split():
            if word in reference or (word in self._words and not word.isdecimal()):
                words.append(word)
            elif _key(word) in ref_keys and not re.search(r"\d\D+\d", word):
                words.append(reference[ref_keys.index(_key(word))])
            else:
                words += [w for piece in _pieces(word) for w in self._reading(piece, ref_keys)]
        return self._with_noughts(words, reference) if _NOUGHT in words else words

    def _reading(self, piece: str, ref_keys: Sequence[str]) -> list[str]:
        """Return the first reading that the reference has, or else a numeral's in known words."""
        readings, said = list(_readings(piece)), _phrase(ref_keys)
        chosen = [keys for keys in readings if _phrase(keys) in said]
        if piece.isdecimal():
            chosen += [keys for keys in readings if {*keys} - {_NOUGHT} <= self._by_key.keys()]
        keys = [*chosen, *readings, []][0]
        return [self._by_key.get(key, self._case(key)) for key in keys]

    def _with_noughts(self, words: list[str], reference: Sequence[str]) -> list[str]:
        """Spell each digit 0 as the reference's 'oh' or 'zero' with which it is aligned."""
        sides = [_phrase(_key(w) or w for w in own).split() for own in (reference, words)]
        edits = Edits.between(sides[:1], sides[1:])
        ref, hyp = edits.pairs.values.T
        places = np.cumsum(ref != GAP) - 1
        usual = self._by_key.get("zero", self._case("zero"))
        spelled = np.where(ref == hyp, np.array([*reference, ""])[places], usual)[hyp != GAP]
        return [str(new) if w == _NOUGHT else w for w, new in zip(words, spelled, strict=True)]


def _phrase(keys: Iterable[str]) -> str:
    """Join words so that one phrase can be found in another, with 'oh' and 'zero' as one word."""
    return f" {' '.join(_NOUGHT if key in ('oh', 'zero') else key for key in keys)} "


class AlternativeMatcher:
    """This finds the alternative of a closed set that a text spells, or '' if it spells none."""

    def __init__(self, alternatives: Iterable[str]) -> None:
        self._exact = dict.fromkeys(alternatives)
        self._by_key: dict[str, str] = {}
        for text in self._exact:
            key = self._joined(text)
            self._by_key[key] = "" if key in self._by_key else text

    def __call__(self, text: str) -> str:
        if (text := " ".join(text.split())) in self._exact:
            return text
        return self._by_key.get(key, "") if (key := self._joined(_REMARK.sub(" ", text))) else ""

    @staticmethod
    def _joined(text: str) -> str:
        readings = (next(_readings(piece), []) for word in text.split() for piece in _pieces(word))
        return "".join(key for keys in readings for key in keys).replace(_NOUGHT, "zero")
