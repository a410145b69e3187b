"""The steps that score."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from icefall_ext.data.data_dir import description_files, read_data_dir
from icefall_ext.lang.options import CLOSED_SETS, lang_files
from icefall_ext.models.options import DECODE_FACTS, HYPOTHESES
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.step import Step, invocation
from icefall_ext.scoring.options import ScoreOptions


def names_of(model: Path) -> tuple[str, str]:
    """Return the names of the system and the training set of exp/SYSTEM_TRAIN."""
    system, _, train = model.absolute().name.partition("_")
    return system, train or "train"


def score(
    data: Path,
    graph: Path,
    decode_dir: Path,
    *,
    lang: Annotated[
        Path | None, "Normalise a hyp.txt made elsewhere, and take its closed sets from here."
    ] = None,
    options: ScoreOptions = ScoreOptions(),
) -> None:
    """Score <decode_dir>/hyp.txt against the transcripts. <graph> is not used."""
    if invocation.only_checks:
        return
    inputs = [*description_files(data), decode_dir / HYPOTHESES, decode_dir / DECODE_FACTS]
    inputs += sorted(decode_dir.glob("oracle/hyp_*.txt"))
    inputs += [*lang_files(lang), lang / CLOSED_SETS] if lang else []
    system, train = names_of(decode_dir.absolute().parent)
    options = replace(
        options,
        system=options.system or system,
        train=options.train or train,
        test=options.test or data.resolve().name,
    )
    way = os.path.relpath(data.resolve(), decode_dir.resolve())
    step = Step("scores", decode_dir, inputs, [options, way])
    if step.is_due():
        from icefall_ext.scoring.decode_dir import score_decode_dir

        with step.running() as out:
            utterances = sorted(read_data_dir(data, need_text=True), key=lambda u: u.id)
            score_decode_dir(utterances, decode_dir, way, options, out, lang)


def best_wer() -> None:
    """Print the best of the %WER lines on standard input, with its file's name at the end."""
    lines = re.findall(r"(?m)^(?:(.*):)?(%WER (\d+(?:\.\d+)?) .*?)\r?$", sys.stdin.read())
    if not lines:
        raise UserError(
            "no %WER line came in. Use: grep WER exp/*/decode*/wer* | utils/best_wer.sh"
        )
    name, line, _ = min(lines, key=lambda found: float(found[2]))
    print(f"{line} {name}".rstrip())
