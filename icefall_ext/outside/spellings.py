"""How a model that writes ordinary text would spell the alternatives of a closed set."""

from collections import defaultdict
from itertools import product
from pathlib import Path

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_fields
from icefall_ext.scoring.normalisation import number_in_words


class Spellings:
    """A file's lines hold a word and one spelling of it, which replace the word's own."""

    def __init__(self, path: Path | None) -> None:
        self._listed: dict[str, list[str]] = defaultdict(list)
        for where, (word, *spelling) in numbered_fields(path, comments=True) if path else ():
            if not spelling:
                raise UserError(f"{where}: expected a word and its spelling.")
            self._listed[word].append(" ".join(spelling))

    def of(self, transcript: str) -> list[str]:
        """Return a transcript's spellings in lower case. A numeral is also written out."""
        choices = (self._listed.get(word) or _usual(word) for word in transcript.split())
        return list(dict.fromkeys(" ".join(words).lower() for words in product(*choices)))


def _usual(word: str) -> list[str]:
    return [word, " ".join(number_in_words(word))] if word.isdecimal() else [word]
