"""OLLO's logatomes, styles, dialects and counts. Phonemes are in SAMPA."""

from typing import NamedTuple

RATE = 16000
SHORT_VOWELS = "a E I O U".split()
LONG_VOWELS = "a: e i o u".split()
CONSONANTS = "d t g k f s b p v ts m n S l".split()
OUTER_CONSONANTS = CONSONANTS[:8]
OTHER_LENGTH = dict(zip(SHORT_VOWELS + LONG_VOWELS, LONG_VOWELS + SHORT_VOWELS, strict=True))
STYLES = ("fast", "slow", "loud", "soft", "question", "normal")  # V1 to V6
DIALECTS = {
    "NO": "no dialect",
    "EF": "East Frisian",
    "BV": "Bavarian",
    "EP": "East Phalian",
    "FR": "French",
}
NO_DIALECT = "NO"
REPETITIONS = 3
# These are from Meyer (2009), tables 3.1 and 3.2.
PUBLISHED_TOKENS = 133_403
SET_V_SPEAKERS = (1, 2, 6, 8)
SET_D_SPEAKERS = (1, 2, 17, 19, 23, 30, 32, 40, 41, 42)
SET_V_COUNTS = (16_159, 10_749)  # training and test tokens
SET_D_COUNTS = (17_797, 4_481)
_SPELLINGS = {"v": "ww", "ts": "tz", "S": "sch"}


class Logatome(NamedTuple):
    """A nonsense syllable, whose middle phoneme stands between two of its outer phoneme."""

    outer: str
    middle: str

    @property
    def kind(self) -> str:
        return "consonant" if self.middle in CONSONANTS else "vowel"

    @property
    def phones(self) -> tuple[str, str, str]:
        return self.outer, self.middle, self.outer

    @property
    def closed_set(self) -> str:
        return f"{self.outer}_{self.outer}"

    @property
    def word(self) -> str:
        """Its German spelling in lower case, such as adda, ascha, dadd or dahd."""
        outer = self.outer.lower()
        if self.kind == "consonant":
            return outer + _SPELLINGS.get(self.middle, 2 * self.middle) + outer
        lengthening = "h" if self.middle in LONG_VOWELS else outer
        return outer + self.middle[0].lower() + lengthening + outer


LOGATOMES = dict(
    enumerate(
        [Logatome(vowel, consonant) for vowel in SHORT_VOWELS for consonant in CONSONANTS]
        + [Logatome(c, vowel) for vowel in SHORT_VOWELS + LONG_VOWELS for c in OUTER_CONSONANTS],
        start=1,
    )
)


def speaker_name(number: int) -> str:
    """Return a speaker's id without the gender letter, on which the sources disagree."""
    return f"S{number:02d}"
