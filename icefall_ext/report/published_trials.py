"""Published scores and confusions, as trials and as tables that can be read as trials."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from icefall_ext.analysis.names import ALL, LISTENERS
from icefall_ext.analysis.options import CORPORA
from icefall_ext.analysis.reading import scored_trials
from icefall_ext.analysis.table import Table
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report.files import CONFUSIONS, PUBLISHED
from icefall_ext.report.published import Score, read_scores
from icefall_ext.scoring.trials import LISTENER, MACHINE, Trial

# Scores on these subsets do not overlap, whereas one by style is part of the average too.
WHOLE_TESTS = (ALL, "test")


def _conditions(score: Score) -> Trial:
    conditions = {
        "responder": score.responder,
        "role": LISTENER if score.responder == LISTENERS else MACHINE,
        "signal": score.signal,
        "snr": score.snr,
    }
    column, _, value = score.subset.partition("=")
    if value:
        conditions[column] = value
    if score.noise:
        conditions["noise"] = score.noise
    return {**conditions, "source": score.source}


def _confusions(folder: Path) -> dict[str, list[Trial]]:
    """Return the listeners' published confusions by preset.

    A phoneme's weight is its share of the test, so that the overall score is the published one.
    """
    trials = defaultdict(list)
    if (folder / CONFUSIONS).exists():
        for row in read_rows(folder / CONFUSIONS, ["presented", "response", "percent", "weight"]):
            shared = _conditions(Score(LISTENERS, 0, row["source"], snr=row["snr"]))
            answer = {"presented": row["presented"], "response": row["response"]}
            count = f"{row.number('weight') * row.number('percent'):.1f}"
            trials[row["preset"]].append({**shared, **answer, "count": count})
    return trials


def published_listeners(folder: Path, preset: str) -> list[Trial]:
    """Return the trials of the listeners who heard a recipe's test set, from a corpus's tables."""
    confusions = _confusions(folder).get(preset, [])
    trials = list(confusions)
    for score in read_scores(folder):
        is_wanted = score.responder == LISTENERS and score.preset in ("", preset)
        is_new = bool(score.signal) or not confusions
        if is_wanted and is_new and score.subset.partition("=")[0] in WHOLE_TESTS:
            trials += scored_trials(_conditions(score), score.accuracy)
    return trials


def _table(name: str, rows: Sequence[Trial]) -> Table:
    header = list(dict.fromkeys(column for row in rows for column in row if row[column]))
    return Table(name, "", header, [[row.get(column, "") for column in header] for row in rows])


def published_tables() -> Iterator[Table]:
    """Yield the tables of all corpora. An average and its parts go to separate tables."""
    for folder in sorted(path.parent for path in CORPORA.glob(f"*/{PUBLISHED}")):
        tables: dict[str, list[Trial]] = defaultdict(list)
        for preset, trials in _confusions(folder).items():
            tables[f"{preset or folder.name}_confusions"] = trials
        for score in read_scores(folder):
            name, column = score.preset or folder.name, score.subset.partition("=")[0]
            file = name if column in WHOLE_TESTS else f"{name}_by_{column}"
            tables[file].append({**_conditions(score), "accuracy": f"{score.accuracy}"})
        yield from (_table(file, rows) for file, rows in tables.items())
