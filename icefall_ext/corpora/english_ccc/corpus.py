"""The English Consistent Confusion Corpus (Marxer, Barker, Cooke and Garcia Lecumberri 2016).

Only its clean words are used: the left channel of each file, between two stretches of silence.
"""

from pathlib import Path

from icefall_ext.corpora.source import Source
from icefall_ext.data.tokens import Token, odd_rates, probed
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import parse_count
from icefall_ext.pipeline.tables import read_rows

TITLE = "Spoken queries"
CREDIT = "Recordings: Marxer, Barker, Cooke and Garcia Lecumberri (2016), CC BY 4.0."
ARCHIVES, ARCHIVE = "EnglishCCC", "EnglishCCC_v1.2.zip"
URL = f"https://spandh.dcs.shef.ac.uk/ECCC/data/{ARCHIVE}"
DOWNLOADS = {ARCHIVE: (URL, "")}
PUBLISHED_ROWS = 3207
# The table has no genders. These go by the voices' pitch: about 130, 100, 210 and 200 Hz.
GENDERS = {"s1": "m", "s2": "m", "s3": "f", "s4": "f"}


def read(source: Source) -> list[Token]:
    """Return the tokens. A recording that several rows mix with other maskers is taken once."""
    tree, problems = source.tree, source.problems
    tables = [
        f for f in tree.files if f.is_a(".csv") and f.stem.lower().startswith("confusioncorpus")
    ]
    if not tables:
        raise UserError(
            f"{tree.corpus} is not the English Consistent Confusion Corpus: it has no "
            f"confusionCorpus_v1.2.csv. It holds:{tree.contents()}"
        )
    rows = read_rows(Path(tables[0].path), ("id", "length", "speaker", "target"), problems)
    files = {file.stem.lower(): file.path for file in tree.files if file.is_a(".wav", ".flac")}
    tokens: dict[tuple[str, str, int], Token] = {}
    for row in rows:
        speaker, word, path = row["speaker"], row["target"], files.get(f"t_{row['id']}")
        length = parse_count(row["length"], f"{row.where}: Length", 1)
        if path is None:
            problems.append(f"{row.where}: there is no T_{row['id']}.wav")
        elif (speaker, word, length) not in tokens and (recording := probed(path, problems)):
            margin = (recording.num_samples - length) // 2
            if margin < 0:
                problems.append(f"{path}: shorter than the {length} samples of {row.where}")
            name, gender = f"{speaker}-{row['id']}", GENDERS.get(speaker)
            tokens[speaker, word, length] = Token(
                "all",
                Utterance(name, recording, speaker, word.lower(), gender=gender),
                (margin / recording.rate, (margin + length) / recording.rate),
            )
    problems += odd_rates(list(tokens.values()))
    source.published_counts = len(rows) == PUBLISHED_ROWS
    if not source.published_counts:
        source.notes.append(f"This copy has {len(rows)} rows, and the corpus has {PUBLISHED_ROWS}.")
    return list(tokens.values())
