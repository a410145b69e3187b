"""The results and the report that end a run."""

from collections.abc import Sequence
from pathlib import Path

from icefall_ext.corpora.facts import LISTENERS, STAND_IN, CorpusFacts
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.tables import read_rows, write_rows
from icefall_ext.report.aurora import aurora_tables
from icefall_ext.report.results import read_results, write_results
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
        lines = [*condition_tables(results), *accuracy_table(results, references, seed)]
    warning = f"These scores are of a {STAND_IN}, and say nothing about real speech."
    write_lines(out / "report.txt", [*lines, *corpus.notes, *[warning] * corpus.synthetic])
    _join_trials([path / TRIALS for path in decode_dirs if (path / TRIALS).exists()], corpus, out)


def _references(data: Path, corpus: CorpusFacts, preset: str) -> list[Reference]:
    references = []
    if (data / LISTENERS).exists():
        heard = {r["test"]: r.number("accuracy") for r in read_rows(data / LISTENERS, ["test"])}
        source = "from the corpus's own listening test, on the same tokens in quiet."
        references.append(
            Reference(
                "listeners",
                source,
                lambda _, test, snr: heard.get(test) if snr == "clean" else None,
            )
        )
    return references


def _join_trials(paths: Sequence[Path], corpus: CorpusFacts, out: Path) -> None:
    rows = [row.cells for path in paths for row in read_rows(path, ["responder"])]
    if rows:
        mark = {"corpus": STAND_IN} if corpus.synthetic else {}
        header = list({name: None for row in rows for name in row} | mark)
        write_rows(
            out / TRIALS, header, ([(row | mark).get(n, "") for n in header] for row in rows)
        )
