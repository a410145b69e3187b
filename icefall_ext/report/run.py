"""The results and the report that end a run."""

from collections.abc import Sequence
from pathlib import Path

from icefall_ext.corpora.facts import LISTENERS, STAND_IN, CorpusFacts
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.tables import read_rows, write_rows
from icefall_ext.report import published
from icefall_ext.report.aurora import aurora_tables
from icefall_ext.report.published import Score
from icefall_ext.report.results import Result, read_results, write_results
from icefall_ext.report.tables import Reference, accuracy_table, condition_tables
from icefall_ext.scoring.trials import TRIALS


def write_report(
    data: Path, decode_dirs: Sequence[Path], preset: str, seed: int, out: Path
) -> None:
    corpus, results = CorpusFacts.read(data), read_results(decode_dirs)
    write_results(out / "results.tsv", results, corpus)
    if corpus.name == "aurora2":
        lines = list(aurora_tables(results, corpus, seed))
    else:
        references = _references(data, corpus, preset) if corpus.published_counts else []
        lines = [*condition_tables(results, references), *accuracy_table(results, references, seed)]
    warning = f"These scores are of a {STAND_IN}, and say nothing about real speech."
    write_lines(out / "report.txt", [*lines, *corpus.notes, *[warning] * corpus.synthetic])
    _join_trials([path / TRIALS for path in decode_dirs if (path / TRIALS).exists()], corpus, out)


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


def _join_trials(paths: Sequence[Path], corpus: CorpusFacts, out: Path) -> None:
    rows = [row.cells for path in paths for row in read_rows(path, ["responder"])]
    if rows:
        mark = {"corpus": STAND_IN} if corpus.synthetic else {}
        header = list({name: None for row in rows for name in row} | mark)
        write_rows(
            out / TRIALS, header, ([(row | mark).get(n, "") for n in header] for row in rows)
        )
