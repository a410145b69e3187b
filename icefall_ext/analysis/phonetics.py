"""Tables of phonetic features: a row for each phoneme, and a column for each feature."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.sheets import of_text_cell
from icefall_ext.pipeline.tables import Row, read_rows


def read_by_phoneme(path: Path) -> dict[str, Row]:
    """Return the rows of a table by the symbol in their column ``phoneme``."""
    rows = read_rows(path, ["phoneme"])
    names = [of_text_cell(row["phoneme"]) for row in rows]
    refuse([name for name, n in Counter(names).items() if n > 1], f"{path} repeats these phonemes:")
    return dict(zip(names, rows, strict=True))


class Phonetics:
    """A named table with the value of each phonetic feature for each phoneme."""

    def __init__(self, options: AnalysisOptions, presented: Collection[str]) -> None:
        """Take the table that was asked for, or else our first with all these phonemes."""
        self.name = ""
        self.phonemes: dict[str, dict[str, str]] = {}
        for path in options.feature_files():
            phonemes = read_by_phoneme(path)
            missing = sorted(set(presented) - set(phonemes))
            if options.phonetic_features:
                refuse(missing, f"{path} needs a row, which may be empty, for these phonemes:")
            if not missing:
                self.name = path.stem
                self.phonemes = {name: row.cells for name, row in phonemes.items()}
                break
        columns = next(iter(self.phonemes.values()), {})
        self.features = [name for name in columns if name not in ("phoneme", "kind")]

    def value(self, phoneme: str, feature: str) -> str:
        """Return a phoneme's value of a feature, or '' if it has none."""
        return self.phonemes.get(phoneme, {}).get(feature, "")
