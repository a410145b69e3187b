"""The results and the text report that end a run."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from icefall_ext.alignment.options import DOUBTS, doubted_in
from icefall_ext.analysis import names
from icefall_ext.analysis.joining import add_durations, joined
from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.reading import read_trials
from icefall_ext.analysis.table import Table
from icefall_ext.data.facts import LISTENERS, STAND_IN, CorpusFacts
from icefall_ext.models.unaligned import UNALIGNED, unaligned_in
from icefall_ext.outside.options import TRAINING
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import write_json, write_lines
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report import answer
from icefall_ext.report.additions import read_additions
from icefall_ext.report.files import (
    SUMMARY,
    SYNTHETIC_WARNING,
    TrialFiles,
    published_folder,
)
from icefall_ext.report.published import Score, read_scores
from icefall_ext.report.published_trials import published_listeners
from icefall_ext.report.results import Result, of_first_unit, read_results, write_results
from icefall_ext.report.tables import References, accuracy_table, condition_tables
from icefall_ext.report.text import as_text
from icefall_ext.scoring.trials import LISTENER, TRIALS, Trial, write_trial_table

# Returns a corpus's own tables, with the summary last, and the results that they leave out.
CorpusTables = Callable[[list[Result], CorpusFacts, int], tuple[list[Table], list[Result]]]


def write_report(
    data: Path,
    decode_dirs: Sequence[Path],
    files: TrialFiles,
    corpus_tables: CorpusTables | None,
    additions: Path | None,
    preset: str,
    options: AnalysisOptions,
    out: Path,
) -> None:
    """Write results.tsv, report.txt, trials.tsv and the summary that the page shows."""
    corpus, results, seed = CorpusFacts.read(data), read_results(decode_dirs), options.seed
    write_results(out / "results.tsv", results, corpus)
    results = of_first_unit(results)
    tables, others = corpus_tables(results, corpus, seed) if corpus_tables else ([], results)
    if others:
        references = _references(data, preset) if corpus.published_counts else {}
        if files.listeners:  # They replace the corpus's, and the answer has their score.
            references.pop("listeners", None)
        summary = accuracy_table(others, references, seed)
        if tables:
            summary = replace(summary, name="results_other")
        tables = [*condition_tables(others, references), summary, *tables]
    published = []
    if corpus.published_counts and not any(result.process for result in results):
        published = published_listeners(published_folder(data), preset)
    trials, notes = _join_trials(files, corpus, published, out)
    if trials and all((path / TRIALS).exists() for r in results for path in r.decode_dirs):
        from icefall_ext.analysis.study import Study  # It loads pandas.

        found = answer.of_study(Study(trials, options, results[0].unit))
    else:
        found = answer.of_results(results, options)
    added = read_additions(additions)
    if first := [sentence for part in added for sentence in part.answer]:
        found.sentences[:1] = [*first, f"In plain recognition, {found.sentences[0]}"]
    found.notes += [*corpus.notes, *_unaligned(decode_dirs), *_doubted(decode_dirs)]
    found.notes += [*notes, *_untraceable(results)]
    own = [table for part in added if part.printed for table in part.tables]
    lines = [line for table in tables + own for line in [*as_text(table), ""]] + found.lines()
    if corpus.synthetic:
        lines.append(SYNTHETIC_WARNING)
    write_lines(out / "report.txt", lines)
    (out / SUMMARY).parent.mkdir()
    write_json(out / SUMMARY, {"answer": asdict(found), "tables": list(map(asdict, tables))})


def _unaligned(decode_dirs: Sequence[Path]) -> list[str]:
    """Return a note on the training utterances that the models could not use, if there are any."""
    counts = {decode.parent.name: len(unaligned_in(decode.parent)) for decode in decode_dirs}
    listed = ", ".join(f"{count} in {model}" for model, count in counts.items() if count)
    if not listed:
        return []
    return [f"Training utterances that could not be aligned are left out ({UNALIGNED}): {listed}."]


def _untraceable(results: Sequence[Result]) -> list[str]:
    """Return a note on the recognisers that were built elsewhere, if there are any."""
    if not (systems := list(dict.fromkeys(r.system for r in results if r.train == TRAINING))):
        return []
    subject = f"{' and '.join(systems)} {'were' if systems[1:] else 'was'}"
    return [f"We cannot know what {subject} trained on. That may include the test recordings."]


def _doubted(decode_dirs: Sequence[Path]) -> list[str]:
    """Return a note on the training transcripts that steps/find_bad_utts.sh doubts, if any."""
    counts = {decode.parent.name: len(doubted_in(decode.parent)) for decode in decode_dirs}
    listed = ", ".join(f"{count} in {model}" for model, count in counts.items() if count)
    return (
        [f"Training transcripts may not match their audio ({DOUBTS}): {listed}."] if listed else []
    )


def _references(data: Path, preset: str) -> References:
    """Return the columns of published recognisers' scores and of listeners' scores."""
    scores = [s for s in read_scores(published_folder(data)) if s.preset in ("", preset)]
    if (data / LISTENERS).exists():
        source = "the corpus's own listening test"
        scores += [
            Score(names.LISTENERS, row.number("accuracy"), source, subset=f"test={row['test']}")
            for row in read_rows(data / LISTENERS, ["test", "accuracy"])
        ]
    return {
        "published": [score for score in scores if score.responder != names.LISTENERS],
        "listeners": [score for score in scores if score.responder == names.LISTENERS],
    }


def _join_trials(
    files: TrialFiles, corpus: CorpusFacts, published: list[Trial], out: Path
) -> tuple[list[Trial], list[str]]:
    """Write the table of trials, if there are any. Return them, and the notes on them."""
    mark = {"corpus": STAND_IN} if corpus.synthetic else {}
    trials = [t | mark for t in read_trials([path for path in files.machines if path.exists()])]
    if not trials:
        if files.listeners:
            raise UserError("--listeners needs a closed set, in which an utterance is one trial.")
        return [], []
    if files.listeners:
        trials += read_trials(files.listeners, LISTENER)
    else:
        tests = {"", *(trial.get("test", "") for trial in trials)}
        trials += [trial for trial in published if trial.get("test", "") in tests]
    trials, notes = joined(trials)
    if files.phones and files.phones.exists():
        add_durations(trials, files.phones)
    write_trial_table(out / TRIALS, trials)
    return trials, notes
