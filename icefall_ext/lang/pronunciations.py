"""Read pronouncing dictionaries as Kaldi, CMUdict, Sphinx, HTK and the MFA publish them."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import numbered_fields

Pronunciations = dict[str, list[tuple[str, ...]]]  # in the file's order
Fields = tuple[str, list[str]]  # file:line, and the line's fields
_FRACTION = re.compile(r"-?(\d*[.,]\d+|\d+\.|\d(?=[eE]-))([eE][-+]?\d+)?")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
SILENCE_COLUMNS = 3  # after the pronunciation's probability, in the MFA and in Kaldi's silprob


class Line(NamedTuple):
    where: str  # file:line
    word: str
    output: str  # what HTK would print for the word
    numbers: list[str]  # the pronunciation's probability, and then those of silence around it
    phones: list[str]


def _is_comment_mark(word: str) -> bool:
    return word.startswith(";;;") or not word.strip("#")


def _fields(path: Path) -> list[Fields]:
    """Return the lines' fields. CMUdict's releases up to 0.7b are in Latin-1."""
    content = path.read_bytes()
    if content.startswith(b";;; # CMUdict") and b"D\xc9J\xc0" in content:
        lines = enumerate(content.decode("latin-1").split("\n"), 1)
        return [(f"{path}:{number}", line.split()) for number, line in lines if line.strip()]
    return list(numbered_fields(path))


def lexicon_lines(path: Path, phones: Collection[str] = ()) -> Iterator[Line]:
    """Yield a lexicon's entries, without comments and without the marks of variants.

    A line is ``WORD [OUTPUT] PROBABILITIES PHONE... # COMMENT``, and needs only the word and the
    phones. ``read(2)`` is a variant if ``read`` is there too. What ``phones`` lists is a phone.
    """
    lines = _without_comments(_fields(path), phones)
    words = {fields[0] for _, fields in lines}
    is_weighted = path.name.startswith("lexiconp")
    one_is_number = "1" not in phones and _is_one_a_probability(lines)
    for where, (word, *rest) in lines:
        if word[-1] == ")" and (plain := _VARIANT.sub("", word)) in words:
            word = plain
        if word in ("<s>", "</s>") and [p.lower() for p in rest if p != "[]"] == ["sil"]:
            continue  # Sphinx and HTK list the ends of a sentence as words.
        output = word
        numbers: list[str] = []
        # Units may be in brackets too, but then all of a word's are.
        is_bracketed = len(rest) > 1 and rest[0][0] == "[" != rest[1][0] and rest[0][-1] == "]"
        if is_bracketed and rest[0] not in phones:
            output = _VARIANT.sub("", rest.pop(0)[1:-1])
        if rest and (is_weighted or (rest[0][0] in "-.0123456789" and rest[0] not in phones)):
            count = _count_numbers(rest, is_weighted or (one_is_number and rest[0] == "1"))
            numbers, rest = [number.replace(",", ".") for number in rest[:count]], rest[count:]
        yield Line(where, word, output, numbers, rest)


def _without_comments(lines: list[Fields], phones: Collection[str]) -> list[Fields]:
    """Remove comments. ``#`` is a word where nothing but the lexicon's phones follows it."""
    for _, fields in lines:
        if "#" in fields and "#" in fields[1:]:
            del fields[fields.index("#", 1) :]
    marked = {at for at, fields in lines if fields[0][0] in ";#" and _is_comment_mark(fields[0])}
    if not marked:
        return lines
    known = {*phones, *(phone for at, fields in lines if at not in marked for phone in fields[1:])}

    def is_entry(word: str, *rest: str) -> bool:
        spoken = [field for field in rest if not _FRACTION.fullmatch(field)]
        return word[0] == "#" and bool(spoken) and known.issuperset(spoken)

    return [(at, fields) for at, fields in lines if at not in marked or is_entry(*fields)]


def _is_one_a_probability(lines: list[Fields]) -> bool:
    """Tell whether a 1 after a word is a probability. It is also a letter, and a SAMPA vowel."""
    firsts = {fields[1] for _, fields in lines if len(fields) > 2}
    if "1" not in firsts:
        return False
    fractions = set(filter(_FRACTION.fullmatch, firsts))
    if firsts - fractions == {"1"} and all(fields[2:] for _, fields in lines):
        return True
    return bool(fractions) and not any("1" in fields[2:] for _, fields in lines)


def _count_numbers(fields: list[str], at_least_one: bool) -> int:
    """Return how many of the fields after a word are probabilities, and not phones."""
    most = 1 + SILENCE_COLUMNS
    is_fraction = [bool(_FRACTION.fullmatch(field)) for field in fields[:most]]
    is_number = [yes or field.isdecimal() for yes, field in zip(is_fraction, fields, strict=False)]
    if fields[most:] and all(is_number) and any(is_fraction[1:]):
        return most
    is_fraction[0] |= at_least_one
    return [*is_fraction, False].index(False)


def without_stress(phones: Iterable[str]) -> list[str]:
    """Remove ARPAbet's digits 0 to 2 after a phone, and the marks of IPA and SAMPA before one."""
    return [bare for phone in phones if (bare := _unstressed(phone))]


@cache
def _unstressed(phone: str) -> str:
    phone = re.sub("[\u02c8\u02cc]", "", phone).lstrip("\"%'")
    return re.sub(r"(?<=[A-Za-z])[012]$", "", phone)


def read_pronunciations(path: Path, strip_stress: bool = False) -> Pronunciations:
    """Return each word's pronunciations, to look words up. Probabilities are passed over."""
    found: Pronunciations = {}
    problems = []
    for where, word, _, _, phones in lexicon_lines(path):
        if not phones:
            problems.append(f"{where}: '{word}' has no phones. Put spaces or a tab before each")
        spoken = tuple(without_stress(phones) if strip_stress else phones)
        own = found.setdefault(_VARIANT.sub("", word) if ")" in word else word, [])
        if spoken not in own:
            own.append(spoken)
    refuse(problems, f"{path} has problems:")
    if not found:
        raise UserError(f"{path} has no words.")
    return found


def phones_of(lexicon: Pronunciations, words: Collection[str]) -> list[str]:
    return sorted({phone for word in words for phones in lexicon[word] for phone in phones})
