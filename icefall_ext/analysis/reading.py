"""The reading of trials from tables of trials, votes, confusion matrices and scores."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from icefall_ext.analysis.names import LISTENERS, snr_label
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.sheets import of_text_cell
from icefall_ext.pipeline.tables import Row, column_name, read_rows
from icefall_ext.scoring.trials import LISTENER, MACHINE, Trial

UNKNOWN = "(any)"  # what was presented, where only a score is known
_FORMS = (
    "Trials have the columns presented and response. Votes and confusion matrices have "
    "presented, and after it a column for each response. Scores have accuracy."
)


def read_trials(paths: Sequence[Path], role: str = MACHINE) -> list[Trial]:
    """Read tables of any of these forms. ``role`` holds for the rows that state none."""
    trials = []
    for path in paths:
        problems: list[str] = []
        responder = LISTENERS if role == LISTENER else path.stem
        for row in _rows(path):
            try:
                for trial in _trials_in(row):
                    trial["role"] = trial.get("role", "").lower() or role
                    trial["responder"] = trial.get("responder") or responder
                    if trial["role"] not in (LISTENER, MACHINE):
                        raise UserError(f"{row.where}: the role is {LISTENER} or {MACHINE}.")
                    trials.append(trial)
            except UserError as error:
                problems.append(str(error))
        refuse(problems, f"{path} has problems:")
    return trials


def _rows(path: Path) -> list[Row]:
    try:
        rows = read_rows(path, ["presented"], symbols=True)
    except UserError as error:
        if "needs a header row" not in str(error):
            raise
        try:
            return read_rows(path, ["accuracy"])
        except UserError as second:
            message = f"{error} {_FORMS}" if "header row" in str(second) else str(second)
            raise UserError(message) from None
    names = list(map(column_name, rows[0].cells))
    if "response" not in names:
        if names[-1] == "presented":
            raise UserError(f"{path} has no responses. {_FORMS}")
        _require_square(rows, path)
        return rows
    refuse(sorted({n for n in names if names.count(n) > 1}), f"{path} repeats these columns:")
    if names == list(rows[0].cells):
        return rows
    return [replace(row, cells=dict(zip(names, row.cells.values(), strict=True))) for row in rows]


def _require_square(rows: Sequence[Row], path: Path) -> None:
    """Refuse a matrix with a spreadsheet's totals, which would count as a phoneme."""
    columns = list(rows[0].cells)
    responses = columns[columns.index("presented") + 1 :]
    problems = [
        f"{row.where}: no column for the response '{row['presented']}'"
        for row in rows
        if row["presented"] not in responses
    ]
    problems += [f"remove the column '{n}'" for n in responses if n.lower() in ("total", "sum")]
    refuse(problems, f"{path} has problems. {_FORMS}")


def _trials_in(row: Row) -> Iterator[Trial]:
    cells = {name: of_text_cell(cell) for name, cell in row.cells.items()}
    if "response" in cells:
        if not cells.get("count") or _amount(row, "count"):
            yield _tidied(cells, row)
    elif "presented" in cells:
        names = list(cells)
        after = names.index("presented") + 1
        shared = _tidied({name: cells[name] for name in names[:after]}, row)
        for response in names[after:]:
            if row[response] and (count := _amount(row, response, f" {_FORMS}")):
                yield {**shared, "response": of_text_cell(response), "count": repr(count)}
    else:
        row = replace(row, cells={**row.cells, "accuracy": cells.pop("accuracy").rstrip("% ")})
        if (accuracy := _amount(row, "accuracy")) > 100:
            raise UserError(f"{row.where}: the accuracy is a percentage, and cannot be {accuracy}.")
        yield from scored_trials(_tidied(cells, row), accuracy)


def scored_trials(conditions: Trial, accuracy: float) -> list[Trial]:
    """Return a percentage as two weighted trials: one correct, and one wrong."""
    return [
        {**conditions, "presented": UNKNOWN, "response": response, "count": f"{count:.10g}"}
        for response, count in ((UNKNOWN, accuracy), ("", 100 - accuracy))
        if count
    ]


def _amount(row: Row, column: str, hint: str = "") -> float:
    try:
        value = row.number(column)
    except UserError as error:
        raise UserError(f"{error}{hint}") from None
    if value < 0:
        raise UserError(f"{row.where}: {column} cannot be negative.")
    return value


def _tidied(trial: Trial, row: Row) -> Trial:
    """Return the trial with its numbers in one spelling, and its listener as 'responder'."""
    for name in ("count", "duration"):
        if trial.get(name):
            trial[name] = f"{_amount(row, name):.10g}"
    if snr := trial.get("snr"):
        trial["snr"] = snr_label(snr)
    if "listener" in trial and not trial.get("responder"):
        trial["responder"] = trial.pop("listener")
    return trial
