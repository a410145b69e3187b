"""The English Consistent Confusion Corpus (Marxer, Barker, Cooke and Garcia Lecumberri 2016).

Only its clean words are used: the left channel of each file, between two stretches of silence.
"""

from pathlib import Path

from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.file_tree import FileTree
from icefall_ext.data.tokens import Token, odd_rates, probed
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import parse_count
from icefall_ext.pipeline.tables import read_rows

ARCHIVES = "EnglishCCC"
PUBLISHED_ROWS = 3207
CLEAN_CHANNEL = 0
# The table has no genders. These go by the voices' pitch: about 130, 100, 210 and 200 Hz.
GENDERS = {"s1": "m", "s2": "m", "s3": "f", "s4": "f"}


def scan_english_ccc(tree: FileTree, out: Path) -> tuple[list[Token], CorpusFacts]:
    """A recording that stands in several rows, with other maskers, is taken once."""
    tables = [
        f for f in tree.files if f.is_a(".csv") and f.stem.lower().startswith("confusioncorpus")
    ]
    if not tables:
        raise UserError(
            f"{tree.corpus} is not the English Consistent Confusion Corpus: it has no "
            f"confusionCorpus_v1.2.csv. It holds:{tree.contents()}"
        )
    problems: list[str] = []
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
    refuse(problems + odd_rates(list(tokens.values())), f"{tree.corpus} is damaged or incomplete:")
    whole = len(rows) == PUBLISHED_ROWS
    notes = [f"This copy has {len(rows)} rows, and the corpus has {PUBLISHED_ROWS}."] * (not whole)
    return list(tokens.values()), CorpusFacts("english_ccc", published_counts=whole, notes=notes)


def clean_word(token: Token) -> Utterance:
    utterance = token.cut_to_speech().utterance
    utterance.channel = CLEAN_CHANNEL
    return utterance
