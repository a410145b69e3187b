"""Twelve American English vowels in /hVd/ (Hillenbrand, Getty, Clark and Wheeler 1995)."""

import re
from collections.abc import Iterator
from pathlib import Path

from icefall_ext.corpora.source import Source
from icefall_ext.data.facts import LISTENERS
from icefall_ext.data.file_tree import FileTree
from icefall_ext.data.phone_labels import Segment
from icefall_ext.data.task_files import Alternative, write_dictionary, write_task
from icefall_ext.data.tokens import Token, noting, odd_rates, probed
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_fields, parse_count, parse_number
from icefall_ext.pipeline.tables import write_rows

TITLE = "Hillenbrand's vowels"
CREDIT = "Recordings and votes: Hillenbrand, Getty, Clark and Wheeler (1995)."
ARCHIVES, ARCHIVE = "h95|men|kids", "h95-alldata.zip"
COMMIT = "6dd44decc8ef5b537cbb54732a3b00c8fa652e65"
URL = f"https://github.com/santiagobarreda/hillenbrand_et_al_1995/raw/{COMMIT}/{ARCHIVE}"
DOWNLOADS = {ARCHIVE: (URL, "")}  # Its publisher gives no checksum.
# In the order of iddata.dat's columns.
VOWELS = "iy ih ei eh ae ah aw oa oo uw uh er".split()
WORDS = "heed hid hayed head had hod hawed hoed hood whod hud heard".split()
ALTERNATIVES = {v: Alternative("h_d", word, v) for v, word in zip(VOWELS, WORDS, strict=True)}
GROUPS = {"m": ("man", "m"), "w": ("woman", "f"), "b": ("boy", "m"), "g": ("girl", "f")}
PUBLISHED_COUNTS = {"train": 1152, "test": 516}
NAME = re.compile(rf"([mwbg])(\d\d)({'|'.join(VOWELS)})")


def _canonical(name: str) -> str:
    """Return a token's name as the files spell it. The corpus's readme writes ey for ei."""
    return re.sub("ey$", "ei", name.partition(".")[0].lower())


def read(source: Source) -> list[Token]:
    """Return the tokens with their vowels' times. The corpus does not time the whole word."""
    problems = source.problems
    tokens = _read_audio(source.tree, problems)
    problems += odd_rates(list(tokens.values()))
    for where, token, fields in _rows(source, "timedata.dat", tokens, 2):
        with noting(problems):
            start, end = (parse_number(text, where) / 1000 for text in fields)
            token.place(None, [Segment(start, end, token.utterance.conditions["target"])])
    _write_votes(source, tokens)
    parts = {token.part for token in tokens.values()}
    groups = {token.utterance.conditions["group"] for token in tokens.values()}
    problems += [f"no {group}'s files" for group, _ in GROUPS.values() if group not in groups]
    problems += [f"no talker for {part}" for part in PUBLISHED_COUNTS if part not in parts]
    return list(tokens.values())


def _read_audio(tree: FileTree, problems: list[str]) -> dict[str, Token]:
    files = [file for file in tree.files if file.is_a(".wav", ".flac")]
    if not any(NAME.fullmatch(_canonical(file.stem)) for file in files):
        raise UserError(
            f"{tree.corpus} is not Hillenbrand's corpus. Give h95-alldata.zip, or the folder with "
            f"men, women and kids. This one holds:{tree.contents()}"
        )
    tokens: dict[str, Token] = {}
    for file in files:
        name = _canonical(file.stem)
        if not (match := NAME.fullmatch(name)):
            problems.append(f"{file.path}: the name is not like m01ae.wav")
        elif name not in tokens and (recording := probed(file.path, problems)):
            letter, number, vowel = match.groups()
            group, gender = GROUPS[letter]
            conditions = {**ALTERNATIVES[vowel].conditions("vowel"), "group": group}
            word = ALTERNATIVES[vowel].word
            utterance = Utterance(
                name, recording, letter + number, word, gender=gender, conditions=conditions
            )
            tokens[name] = Token("train" if int(number) % 3 else "test", utterance)
    return tokens


def _rows(
    source: Source, table: str, tokens: dict[str, Token], count: int
) -> Iterator[tuple[str, Token, list[str]]]:
    """Yield the line, token and next ``count`` fields of each row of a table, without its prose."""
    for path in source.files(table)[:1]:
        for where, (name, *fields) in numbered_fields(path):
            if token := tokens.get(_canonical(name)):
                if len(fields) < count:
                    source.problems.append(f"{where}: expected {count} numbers after {name}")
                else:
                    yield where, token, fields[:count]


def _write_votes(source: Source, tokens: dict[str, Token]) -> None:
    """Write the listeners' votes for each vowel, and their score if they heard all the test."""
    votes = {}
    for where, token, fields in _rows(source, "iddata.dat", tokens, 1 + len(VOWELS)):
        with noting(source.problems):
            votes[token.utterance.id] = [parse_count(n, where) for n in fields[1:]]
    tested = [token.utterance for token in tokens.values() if token.part == "test"]
    if tested and all(any(votes.get(u.id, [])) for u in tested):
        right = sum(votes[u.id][VOWELS.index(u.conditions["target"])] for u in tested)
        accuracy = 100 * right / sum(sum(votes[u.id]) for u in tested)
        write_rows(source.out / LISTENERS, ["test", "accuracy"], [["test", f"{accuracy:.2f}"]])
    else:
        source.notes.append("No listeners' score: iddata.dat is missing or lacks some test tokens.")
    if voted := [(tokens[name].utterance, row) for name, row in votes.items() if any(row)]:
        write_rows(
            source.out / "votes.tsv",
            ["utterance", "speaker", "group", "presented", *VOWELS],
            ([u.id, u.speaker, u.field("group"), u.field("target"), *row] for u, row in voted),
        )


def write_hillenbrand(tokens: list[Token], data: Path) -> None:
    """Write the manifests, the closed set and the dictionary."""
    write_task(data, tokens, ALTERNATIVES.values())
    lexicon = [(word, ["h", vowel, "d"]) for _, word, vowel in ALTERNATIVES.values()]
    write_dictionary(data / "local/dict", lexicon)
