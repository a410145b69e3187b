"""The 21 confusable words of Applebaum, Hanson and Morin's table 1, and the styles they come in."""

from pathlib import Path

from icefall_ext.pipeline.tables import read_rows

_WORDS = read_rows(Path(__file__).with_name("words.tsv"), ["word", "vowel_class", "phones"])
CLASS_OF = {row["word"]: row["vowel_class"] for row in _WORDS}
PRONUNCIATIONS = {row["word"]: row["phones"].split() for row in _WORDS}
_SPELLINGS = {"3": "three", "o": "oh"}

NORMAL, LOMBARD, SIMULATED = STYLES = "normal", "lombard", "simulated_lombard"
COLUMNS = ("file", "word", "speaker", "gender", "style")
TABLE = "words.tsv"  # in the corpora that we write
AN4_MARK = "CUT_FROM_AN4.txt"
TEAMS = ("a", "b")


def word_of(text: str) -> str | None:
    """Return the one of the 21 words that this text spells, or None."""
    word = _SPELLINGS.get(text.lower(), text.lower())
    return word if word in CLASS_OF else None
