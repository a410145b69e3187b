"""The English Consistent Confusion Corpus (Marxer, Barker, Cooke and Garcia Lecumberri 2016).

Each file's left channel has a word between two stretches of silence, and its right one the masker.
The spoken queries are the clean words. The folder ``misperceptions`` has the task in noise.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from icefall_ext.corpora.source import Source
from icefall_ext.data.tokens import Token, odd_rates, probed
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import parse_count
from icefall_ext.pipeline.tables import Row, read_rows

TITLE = "Spoken queries"
CREDIT = "Recordings: Marxer, Barker, Cooke and Garcia Lecumberri (2016), CC BY 4.0."
ARCHIVES, ARCHIVE = "EnglishCCC", "EnglishCCC_v1.2.zip"
URL = f"https://spandh.dcs.shef.ac.uk/ECCC/data/{ARCHIVE}"
DOWNLOADS = {ARCHIVE: (URL, "")}
PUBLISHED_ROWS = 3207
# The table has no genders. These go by the voices' pitch: about 130, 100, 210 and 200 Hz.
GENDERS = {"s1": "m", "s2": "m", "s3": "f", "s4": "f"}


def stimuli(source: Source, *columns: str) -> Iterator[tuple[Row, Token]]:
    """Yield each row of the table, which must have these columns too, with its two-channel file."""
    tree, problems = source.tree, source.problems
    tables = [
        f for f in tree.files if f.is_a(".csv") and f.stem.lower().startswith("confusioncorpus")
    ]
    if not tables:
        raise UserError(
            f"{tree.corpus} is not the English Consistent Confusion Corpus: it has no "
            f"confusionCorpus_v1.2.csv. It holds:{tree.contents()}"
        )
    required = ("id", "length", "speaker", "target", *columns)
    rows = read_rows(Path(tables[0].path), required, problems)
    files = {file.stem.lower(): file.path for file in tree.files if file.is_a(".wav", ".flac")}
    for row in rows:
        speaker, path = row["speaker"], files.get(f"t_{row['id']}")
        length = parse_count(row["length"], f"{row.where}: Length", 1)
        if path is None:
            problems.append(f"{row.where}: there is no T_{row['id']}.wav")
        elif recording := probed(path, problems):
            margin = (recording.num_samples - length) // 2
            if margin < 0:
                problems.append(f"{path}: shorter than the {length} samples of {row.where}")
            name, word = f"{speaker}-{row['id']}", row["target"].lower()
            utterance = Utterance(name, recording, speaker, word, gender=GENDERS.get(speaker))
            speech = margin / recording.rate, (margin + length) / recording.rate
            yield row, Token("all", utterance, speech)
    source.published_counts = len(rows) == PUBLISHED_ROWS
    if not source.published_counts:
        source.notes.append(f"This copy has {len(rows)} rows, and the corpus has {PUBLISHED_ROWS}.")


def each_word_once(tokens: Iterable[Token]) -> list[Token]:
    """Several rows may mix one recording with other maskers. Return the first of each."""
    found: dict[object, Token] = {}
    for token in tokens:
        found.setdefault((token.utterance.speaker, token.utterance.text, token.speech), token)
    return list(found.values())


def read(source: Source) -> list[Token]:
    """Return a token for each recording of a word."""
    tokens = each_word_once(token for _, token in stimuli(source))
    source.problems += odd_rates(tokens)
    return tokens
