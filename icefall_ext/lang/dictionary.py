"""Read a Kaldi dictionary directory, with its lexicon and its lists of phones."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from icefall_ext.lang.pronunciations import Line, lexicon_lines, without_stress
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing, refuse
from icefall_ext.pipeline.files import numbered_fields, parse_number

PHONE_LISTS = ("nonsilence_phones.txt", "silence_phones.txt", "optional_silence.txt")
LEXICONS = ("lexicon.txt", "lexiconp.txt", "lexiconp_silprob.txt")
FILES = (*LEXICONS, *PHONE_LISTS, "extra_questions.txt", "topology")
RESERVED_WORDS = ("<eps>", "#0", "<s>", "</s>")


class Entry(NamedTuple):
    word: str
    probability: float
    phones: tuple[str, ...]


def read_lexicon(
    path: Path, phones: set[str] | None = None, strip_stress: bool = False
) -> list[Entry]:
    """Return the entries of a user's lexicon, sorted by word, and say what in it has no effect."""
    lines = list(lexicon_lines(path, phones or ()))
    if strip_stress:
        lines = [line._replace(phones=without_stress(line.phones)) for line in lines]
    entries = _entries(lines, path, phones)
    if any(line.numbers[1:] for line in lines):
        console.warn(
            f"the probabilities of silence in {path} have no effect. "
            "Optional silence has one probability after all words, --sil-prob."
        )
    if renamed := [f"{one.word} [{one.output}]" for one in lines if one.output != one.word]:
        console.warn(
            f"these output symbols in {path} have no effect. Words are output as they are "
            f"spelled, unless they are made of silence phones:{listing(renamed, 5)}"
        )
    return entries


def read_stored_lexicon(path: Path) -> list[Entry]:
    """Return the entries of a lang directory's lexiconp.txt, in which every symbol is literal."""
    lines = (Line(at, f[0], f[0], f[1:2], f[2:]) for at, f in numbered_fields(path))
    return _entries(lines, path, None)


def _entries(lines: Iterable[Line], path: Path, phones: set[str] | None) -> list[Entry]:
    """Check the lines, and sort them by word. A repeated line counts once."""
    entries: dict[tuple[str, tuple[str, ...]], float] = {}
    problems = []
    for where, word, _, numbers, rest in lines:
        probability = parse_number(numbers[0], where) if numbers else 1.0
        if not rest:
            problems.append(f"{where}: '{word}' has no phones")
        elif word in RESERVED_WORDS:
            problems.append(f"{where}: '{word}' is reserved; remove the line")
        elif not 0 < probability <= 1:
            problems.append(f"{where}: the probability must be above 0 and at most 1")
        elif unknown := [p for p in rest if p not in (phones or rest) or p[0] == "#"]:
            problems.append(f"{where}: '{unknown[0]}' is in neither list of phones")
        key = (word, tuple(rest))
        entries[key] = max(probability, entries.get(key, 0))
    refuse(problems, f"{path} has problems:")
    if not entries:
        raise UserError(f"{path} has no words.")
    return [Entry(word, entries[word, spoken], spoken) for word, spoken in sorted(entries)]


def read_phone_sets(path: Path) -> list[list[str]]:
    return [fields for _, fields in numbered_fields(path)] if path.exists() else []


@dataclass(frozen=True)
class Dictionary:
    entries: list[Entry]
    silence: list[str]
    nonsilence: list[str]
    optional_silence: str | None
    questions: list[list[str]]

    @classmethod
    def read(cls, directory: Path) -> "Dictionary":
        """Read a dictionary directory, in which only the lexicon is required.

        Without nonsilence_phones.txt, every phone that is not silence is speech.
        """
        spoken, silent, optional = (read_phone_sets(directory / name) for name in PHONE_LISTS)
        questions = read_phone_sets(directory / "extra_questions.txt")
        silence, nonsilence, pauses = (
            sorted({phone for line in lines for phone in line})
            for lines in (silent, spoken, optional)
        )
        entries = _read_any_lexicon(directory, {*silence, *nonsilence} if nonsilence else None)
        nonsilence = nonsilence or sorted({p for e in entries for p in e.phones} - set(silence))
        problems = [f"'{p}' is both silence and speech" for p in silence if p in nonsilence]
        if pauses[1:] or not set(pauses) <= set(silence):
            problems.append("optional_silence.txt must name one phone of silence_phones.txt")
        asked = {phone for question in questions for phone in question}
        unknown = sorted(asked - {*silence, *nonsilence})
        problems += [f"extra_questions.txt: '{phone}' is not a phone" for phone in unknown]
        refuse(problems, f"{directory} has problems:")
        # Phones on one line are variants of each other, which makes a good question.
        questions += [line for line in spoken if line[1:]]
        return cls(entries, silence, nonsilence, next(iter(pauses), None), questions)


def _read_any_lexicon(directory: Path, phones: set[str] | None) -> list[Entry]:
    """Read the lexicon that has the most probabilities. Any others must have the same entries."""
    paths = [directory / name for name in LEXICONS]
    *others, fullest = list(filter(Path.exists, paths)) or paths[:1]
    entries = read_lexicon(fullest, phones)
    for other in others:
        theirs = _entries(lexicon_lines(other, phones or ()), other, None)
        if [e[::2] for e in theirs] != [e[::2] for e in entries]:
            raise UserError(f"{other} and {fullest} differ. Remove the one that is out of date.")
    return entries
