"""The steps that score and report."""

import re
import sys
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.corpora.data_dir import description_files, read_data_dir
from icefall_ext.corpora.facts import FACTS, STAND_IN, CorpusFacts
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step

Costs = Annotated[
    Literal["htk", "nist", "levenshtein"], "align as htk (HResults), nist (sclite) or levenshtein"
]


def score(
    data: Path, graph: Path, decode_dir: Path, *, costs: Costs = "htk", seed: Seed = 0
) -> None:
    """Score <decode_dir>/hyp.txt against the transcripts. <graph> is not used."""
    inputs = [*description_files(data), decode_dir / "hyp.txt", decode_dir / "decode.json"]
    inputs += sorted(decode_dir.glob("oracle/hyp_*.txt"))
    name = data.resolve().name
    step = Step("scores", decode_dir, inputs, [name, costs, seed])
    if step.is_due():
        from icefall_ext.scoring.decode_dir import score_decode_dir

        with step.running() as out:
            utterances = sorted(read_data_dir(data, need_text=True), key=lambda u: u.id)
            score_decode_dir(utterances, name, decode_dir, costs, seed, out)


def report(data: Path, exp: Path, *decode_dirs: Path, seed: Seed = 0) -> None:
    """Write <exp>/results.tsv and report.txt, and print the report.

    <data> is the folder of the corpus's data directories. Each decode directory lies in its
    model's, which is named SYSTEM or SYSTEM_TRAIN.
    """
    inputs = [path / name for path in decode_dirs for name in ("counts.tsv", "decode.json")]
    names = [path.absolute().parts[-2:] for path in decode_dirs]
    step = Step("report", exp, [data / FACTS, *inputs], [names, seed])
    if step.is_due():
        from icefall_ext.report.aurora import aurora_tables
        from icefall_ext.report.results import Result, error_table, write_results

        corpus, results = CorpusFacts.read(data), [Result.read(path) for path in decode_dirs]
        is_aurora = corpus.name == "aurora2"
        tables = aurora_tables(results, corpus, seed) if is_aurora else error_table(results, seed)
        warning = f"These scores are of a {STAND_IN}, and say nothing about real speech."
        with step.running() as out:
            write_results(out / "results.tsv", results, corpus)
            write_lines(out / "report.txt", [*tables, *corpus.notes, *[warning] * corpus.synthetic])
    print("\n" + (exp / "report.txt").read_text(encoding="utf-8"), end="")


def best_wer() -> None:
    """Print the best of the %WER lines on standard input, with its file's name at the end."""
    lines = re.findall(r"(?m)^(?:(.*):)?(%WER (\d+(?:\.\d+)?) .*?)\r?$", sys.stdin.read())
    if not lines:
        raise UserError(
            "no %WER line came in. Use: grep WER exp/*/decode*/wer* | utils/best_wer.sh"
        )
    name, line, _ = min(lines, key=lambda found: float(found[2]))
    print(f"{line} {name}".rstrip())
