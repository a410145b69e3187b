"""Published scores and confusions, as trials and as tables that can be read as trials."""

from collections.abc import Iterator, Sequence

from icefall_ext.analysis.names import ALL, LISTENERS
from icefall_ext.analysis.reading import scored_trials
from icefall_ext.analysis.table import Table
from icefall_ext.corpora.consonant_challenge.layout import SETS, Group
from icefall_ext.corpora.ollo.layout import LOGATOMES
from icefall_ext.report import published, published_confusions
from icefall_ext.report.published import Score
from icefall_ext.scoring.trials import LISTENER, MACHINE, RESYNTHESISED, Trial

CHALLENGE = "consonant_challenge"
_NOISES = {Group("test", number).name: noise for number, (noise, _) in SETS.items()}


def _conditions(score: Score) -> Trial:
    is_human = score.responder in (LISTENERS, RESYNTHESISED)
    column, _, value = score.subset.partition("=")
    return {
        "responder": LISTENERS if is_human else score.responder,
        "role": LISTENER if is_human else MACHINE,
        "signal": RESYNTHESISED * (score.responder == RESYNTHESISED),
        "snr": score.snr,
        **({column: value} if value else {}),
        **({"noise": _NOISES[value]} if column == "test" else {}),
        "source": score.source,
    }


def _scores(name: str) -> list[Score]:
    """Of one of OLLO's presets, or of the Challenge."""
    if name == CHALLENGE:
        return published.CONSONANT_CHALLENGE
    return [*published.OLLO.get(name, []), *published.OLLO_RESYNTHESISED.get(name, [])]


def _set_v_confusions() -> Iterator[Trial]:
    """Each phoneme weighs as its logatomes do, so that the overall score is the published one."""
    heard = next(score for score in published.OLLO["thesis3"] if score.responder == LISTENERS)
    shared = _conditions(heard._replace(source=published_confusions.SOURCE))
    for presented, row in published_confusions.SET_V.items():
        weight = sum(logatome.middle == presented for logatome in LOGATOMES.values())
        for response, percent in (cell.split("=") for cell in row.split()):
            count = f"{weight * float(percent):.1f}"
            yield {**shared, "presented": presented, "response": response, "count": count}


def published_listeners(corpus: str, preset: str) -> list[Trial]:
    """Of those who heard a recipe's test set."""
    name = preset if corpus == "ollo" else corpus
    trials = list(_set_v_confusions()) if name == "thesis3" else []
    wanted = [RESYNTHESISED] if trials else [RESYNTHESISED, LISTENERS]
    for score in _scores(name):
        if score.responder in wanted and (score.subset == ALL or name == CHALLENGE):
            trials += scored_trials(_conditions(score), score.accuracy)
    return trials


def _table(name: str, rows: Sequence[Trial]) -> Table:
    header = list(dict.fromkeys(column for row in rows for column in row if row[column]))
    return Table(name, "", header, [[row.get(column, "") for column in header] for row in rows])


def published_tables() -> Iterator[Table]:
    """An average and its parts go to separate tables, lest they count twice."""
    yield _table("thesis3_confusions", list(_set_v_confusions()))
    for name in [*published.OLLO, CHALLENGE]:
        parts: dict[str, list[Trial]] = {}
        for score in _scores(name):
            column = score.subset.partition("=")[0]
            file = name if column in (ALL, "test") else f"{name}_by_{column}"
            parts.setdefault(file, []).append(
                _conditions(score) | {"accuracy": f"{score.accuracy}"}
            )
        yield from (_table(file, rows) for file, rows in parts.items())
