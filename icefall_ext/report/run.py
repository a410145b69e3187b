"""The results and the report that end a run."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from icefall_ext.analysis.joining import add_durations, joined
from icefall_ext.analysis.reading import read_trials
from icefall_ext.corpora.aurora2.report import aurora_tables
from icefall_ext.data.facts import LISTENERS, STAND_IN, CorpusFacts
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import write_json, write_lines
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report import published
from icefall_ext.report.additions import read_additions
from icefall_ext.report.files import SUMMARY, SYNTHETIC_WARNING, TrialFiles
from icefall_ext.report.published import Score
from icefall_ext.report.published_trials import published_listeners
from icefall_ext.report.results import Result, of_first_unit, read_results, write_results
from icefall_ext.report.tables import Reference, accuracy_table, condition_tables
from icefall_ext.report.text import as_text
from icefall_ext.scoring.trials import LISTENER, TRIALS, write_trial_table


def write_report(
    data: Path,
    decode_dirs: Sequence[Path],
    files: TrialFiles,
    additions: Path | None,
    preset: str,
    seed: int,
    out: Path,
) -> None:
    corpus, results = CorpusFacts.read(data), read_results(decode_dirs)
    write_results(out / "results.tsv", results, corpus)
    results = of_first_unit(results)
    if corpus.name == "aurora2":
        tables = list(aurora_tables(results, corpus, seed))
    else:
        references = _references(data, corpus, preset) if corpus.published_counts else []
        tables = [*condition_tables(results, references), accuracy_table(results, references, seed)]
    notes = [*corpus.notes, *_join_trials(files, corpus, preset, out)]
    own = [table for part in read_additions(additions) if part.printed for table in part.tables]
    lines = [line for table in tables + own for line in ["", *as_text(table)]][1:]
    write_lines(out / "report.txt", [*lines, *notes, *[SYNTHETIC_WARNING] * corpus.synthetic])
    (out / SUMMARY).parent.mkdir()
    write_json(out / SUMMARY, {"notes": notes, "tables": list(map(asdict, tables))})


def _references(data: Path, corpus: CorpusFacts, preset: str) -> list[Reference]:
    scores = list(published.OLLO.get(preset, []) if corpus.name == "ollo" else [])
    scores += published.CONSONANT_CHALLENGE if corpus.name == "consonant_challenge" else []
    if (data / LISTENERS).exists():
        source = "the corpus's own listening test"
        scores += [
            Score(
                published.LISTENERS, f"test={row['test']}", "clean", row.number("accuracy"), source
            )
            for row in read_rows(data / LISTENERS, ["test", "accuracy"])
        ]
    accuracy = {score[:3]: score.accuracy for score in scores}

    def machine(result: Result, subset: str, snr: str) -> float | None:
        if result.system == "gabor":
            return accuracy.get((published.TANDEM, subset, snr))
        is_theirs = result.system in ("baseline", "ratemap")
        return accuracy.get((result.features, subset, snr)) if is_theirs else None

    def sources(human: bool) -> str:
        return "; ".join(
            {s.source: None for s in scores if (s.responder == published.LISTENERS) == human}
        )

    return [
        Reference("published", sources(False), machine),
        Reference(
            "listeners",
            sources(True),
            lambda _, subset, snr: accuracy.get((published.LISTENERS, subset, snr)),
        ),
    ]


def _join_trials(files: TrialFiles, corpus: CorpusFacts, preset: str, out: Path) -> list[str]:
    """Write the table of trials, if there are any, and return the notes on it."""
    mark = {"corpus": STAND_IN} if corpus.synthetic else {}
    trials = [t | mark for t in read_trials([path for path in files.machines if path.exists()])]
    if not trials:
        if files.listeners:
            raise UserError("--listeners needs a closed set, in which an utterance is one trial.")
        return []
    if files.listeners:
        trials += read_trials(files.listeners, LISTENER)
    elif corpus.published_counts:
        tests = {trial.get("test", "") for trial in trials}
        trials += [
            t for t in published_listeners(corpus.name, preset) if t.get("test", "") in tests
        ]
    trials, notes = joined(trials)
    if files.phones and files.phones.exists():
        add_durations(trials, files.phones)
    write_trial_table(out / TRIALS, trials)
    return notes
