"""The steps that score and report."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from icefall_ext.corpora.data_dir import description_files, read_data_dir
from icefall_ext.corpora.facts import FACTS, LISTENERS
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.scoring.options import LABELS, ScoreOptions


def score(
    data: Path, graph: Path, decode_dir: Path, *, options: ScoreOptions = ScoreOptions()
) -> None:
    """Score <decode_dir>/hyp.txt against the transcripts. <graph> is not used."""
    inputs = [*description_files(data), decode_dir / "hyp.txt", decode_dir / "decode.json"]
    inputs += sorted(decode_dir.glob("oracle/hyp_*.txt"))
    system, _, train = decode_dir.absolute().parent.name.partition("_")
    options = replace(
        options,
        system=options.system or system,
        train=options.train or train or "train",
        test=options.test or data.resolve().name,
    )
    step = Step("scores", decode_dir, inputs, options)
    if step.is_due():
        from icefall_ext.scoring.decode_dir import score_decode_dir

        with step.running() as out:
            utterances = sorted(read_data_dir(data, need_text=True), key=lambda u: u.id)
            score_decode_dir(utterances, decode_dir, options, out)


def report(
    data: Path,
    exp: Path,
    *decode_dirs: Path,
    preset: Annotated[str, "the publication whose set-up this is"] = "",
    seed: Seed = 0,
) -> None:
    """Write <exp>/results.tsv, report.txt and, for closed sets, trials.tsv. Print the report.

    <data> is the folder with corpus.json. Scores with the same names, such as folds, are pooled.
    """
    inputs = [path / name for path in decode_dirs for name in ("counts.tsv", "trials.tsv", LABELS)]
    step = Step("report", exp, [data / FACTS, data / LISTENERS, *inputs], [preset, seed])
    if step.is_due():
        from icefall_ext.report.run import write_report

        with step.running() as out:
            write_report(data, decode_dirs, preset, seed, out)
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
