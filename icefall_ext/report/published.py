"""Published scores, which each corpus keeps in ``published.tsv``.

They stand beside ours only if ``CorpusFacts.published_counts`` holds, and never beside a result on
processed audio. docs/corpus_readers.md explains the columns.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from icefall_ext.analysis.names import ALL, LISTENERS, snr_label
from icefall_ext.analysis.options import CORPORA
from icefall_ext.audio.options import CLEAN
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report.files import PUBLISHED
from icefall_ext.report.results import Result


class Score(NamedTuple):
    """One row of ``published.tsv``."""

    responder: str  # LISTENERS, or the name of the published recogniser
    accuracy: float  # in percent
    source: str
    subset: str = ALL  # or a condition, as in style=fast or test=test3
    snr: str = CLEAN  # by the SNR rule of the preset
    preset: str = ""
    # Our results that it stands beside. Each is a list with commas, or empty for any.
    system: str = ""
    features: str = ""
    train: str = ""
    signal: str = ""  # set if the listeners heard something other than the recipe's audio
    noise: str = ""

    def applies_to(self, result: Result) -> bool:
        """Return whether this score was measured under the conditions of one of our results."""
        if self.signal or result.process:
            return False
        wanted = {name: getattr(self, name) for name in ("system", "features", "train")}
        return all(getattr(result, n) in names.split(",") for n, names in wanted.items() if names)


def read_scores(folder: Path) -> list[Score]:
    """Return the scores in a folder's ``published.tsv``, or none if there is no such file."""
    if not (folder / PUBLISHED).exists():
        return []
    scores = []
    for row in read_rows(folder / PUBLISHED, ["responder", "accuracy", "source"]):
        if unknown := sorted(row.cells.keys() - set(Score._fields)):
            raise UserError(f"{row.where}: '{unknown[0]}' is none of {', '.join(Score._fields)}.")
        if not 0 <= (accuracy := row.number("accuracy")) <= 100:
            raise UserError(f"{row.where}: the accuracy is a percentage, and cannot be {accuracy}.")
        cells = {name: cell for name, cell in row.cells.items() if cell and name != "accuracy"}
        score = Score(accuracy=accuracy, **cells)
        if score.responder != LISTENERS and not score.system:
            raise UserError(f"{row.where}: name in 'system' the system that it stands beside.")
        scores.append(score._replace(snr=snr_label(score.snr)))
    return scores


def score_beside(scores: Sequence[Score], result: Result, subset: str, snr: str) -> float | None:
    """Return the published accuracy for a subset and an SNR of a result, if there is one."""
    subsets = {subset}
    if subset.startswith("test=") and len({test for test, _ in result.counts.conditions}) == 1:
        subsets.add(ALL)
    found = (s for s in scores if s.subset in subsets and s.snr == snr and s.applies_to(result))
    return next((score.accuracy for score in found), None)


def published_notes(corpus: CorpusFacts, topic: str) -> list[str]:
    """Return the sentences on a topic in the corpus's ``published_notes.tsv``, if they apply."""
    path = CORPORA / corpus.name / "published_notes.tsv"
    if not (corpus.published_counts and path.exists()):
        return []
    return [row["note"] for row in read_rows(path, ["topic", "note"]) if row["topic"] == topic]
