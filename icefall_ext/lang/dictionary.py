"""Read a Kaldi dictionary directory, with its lexicon and its lists of phones."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import numbered_fields, parse_number

PHONE_LISTS = ("nonsilence_phones.txt", "silence_phones.txt", "optional_silence.txt")
FILES = ("lexicon.txt", "lexiconp.txt", *PHONE_LISTS, "extra_questions.txt", "topology")
RESERVED_WORDS = ("<eps>", "#0", "<s>", "</s>")


class Entry(NamedTuple):
    word: str
    probability: float
    phones: tuple[str, ...]


def read_lexicon(path: Path, weighted: bool, phones: set[str] | None = None) -> list[Entry]:
    """Return a lexicon's entries, sorted by word. A repeated line counts once."""
    entries: dict[tuple[str, tuple[str, ...]], float] = {}
    problems = []
    for where, (word, *rest) in numbered_fields(path):
        probability = parse_number(rest.pop(0), where) if weighted and rest else 1.0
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
        entries = _read_either_lexicon(directory, {*silence, *nonsilence} if nonsilence else None)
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


def _read_either_lexicon(directory: Path, phones: set[str] | None) -> list[Entry]:
    plain, weighted = directory / "lexicon.txt", directory / "lexiconp.txt"
    if not weighted.exists():
        return read_lexicon(plain, False, phones)
    entries = read_lexicon(weighted, True, phones)
    if plain.exists() and [e[::2] for e in read_lexicon(plain, False)] != [e[::2] for e in entries]:
        raise UserError(f"{plain} and {weighted} differ. Remove the one that is out of date.")
    return entries
