"""Read pronouncing dictionaries as they are published, to look words up in them."""

import re
from collections.abc import Collection
from pathlib import Path

from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import numbered_fields

Pronunciations = dict[str, list[tuple[str, ...]]]  # in the file's order
_NUMBER = re.compile(r"\d*\.\d+(e-\d+)?|\de-\d+")


def read_pronunciations(path: Path, strip_stress: bool = False) -> Pronunciations:
    """Read a word and its phones from each line, as in Kaldi, CMUdict or Montreal Forced Aligner.

    Variants may be marked as in ``read(2)``. Comments and probabilities are passed over.
    """
    found: Pronunciations = {}
    problems = []
    for where, (word, *phones) in numbered_fields(path):
        if word.startswith(";;;") or word == "#":
            continue
        if "#" in phones:
            phones = phones[: phones.index("#")]
        while phones[1:] and _NUMBER.fullmatch(phones[0]):
            del phones[0]
        if not phones:
            problems.append(f"{where}: '{word}' has no phones. Put spaces or a tab before each")
        spoken = tuple([p.rstrip("012") or p for p in phones] if strip_stress else phones)
        own = found.setdefault(re.sub(r"(?<=.)\(\d+\)$", "", word) if ")" in word else word, [])
        if spoken not in own:
            own.append(spoken)
    refuse(problems, f"{path} has problems:")
    if not found:
        raise UserError(f"{path} has no words.")
    return found


def phones_of(lexicon: Pronunciations, words: Collection[str]) -> list[str]:
    return sorted({phone for word in words for phones in lexicon[word] for phone in phones})
