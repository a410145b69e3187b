"""The Consonant Challenge's items, sets and files (Cooke and Scharenborg 2008)."""

import re
from typing import NamedTuple

RATE = 25000
CONSONANTS = "b ch d dh dj f g h k l m n ng p r s sh t th v w y z zh".split()
VOWELS = {"a": "aa", "i": "iy", "u": "uw"}  # in file names and in labels
ANY_VOWEL = "V"  # in the items whose label is only a consonant
# By the number of the set: noise and SNR in dB (table 1).
SETS = {
    1: ("none", "clean"),
    2: ("competing_talker", "-6"),
    3: ("babble8", "-2"),
    4: ("speech_shaped", "-6"),
    5: ("factory", "0"),
    6: ("speech_modulated", "-6"),
    7: ("babble3", "-3"),
}
PUBLISHED_COUNTS = {"train": 6664, "test": 384, "dev": 192}  # tokens; in test and dev, per set
NOISE_SECONDS, LATEST_ONSET, ONSETS = 1.2, 0.4, 8
_ITEM = rf"([aiu])({'|'.join(CONSONANTS)})([aiu])"
# Within a file name such as f6aka1.
STEM = re.compile(
    rf"(?<![a-z])(?P<gender>[fm])(?P<talker>\d+)(?P<item>{_ITEM})(?P<stress>[12])(?!\d)"
)


class Item(NamedTuple):
    """A consonant between two vowels."""

    first: str
    consonant: str
    last: str

    @property
    def word(self) -> str:
        return "".join(self)

    @classmethod
    def parse(cls, label: str) -> "Item | None":
        """Parse an item such as aba, or a consonant alone. Return None for anything else."""
        label = label.lower()
        if label in CONSONANTS:
            return cls(ANY_VOWEL, label, ANY_VOWEL)
        match = re.fullmatch(_ITEM, label)
        return cls(*match.groups()) if match else None


ITEMS = [Item(a, consonant, b) for a in VOWELS for b in VOWELS for consonant in CONSONANTS]


class Group(NamedTuple):
    """The training set, or one of the test or development sets."""

    part: str
    number: int = 0

    @property
    def name(self) -> str:
        return f"{self.part}{self.number or ''}"

    @property
    def is_noisy(self) -> bool:
        return self.number > 1


TRAIN = Group("train")
GROUPS = [TRAIN, *(Group(part, number) for part in ("test", "dev") for number in SETS)]
