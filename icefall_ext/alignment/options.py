"""This module names the files that alignment reads and writes. It loads without numpy."""

import csv
from pathlib import Path

from icefall_ext.lang.options import STORED_LANG, lang_files
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.sheets import of_text_cell

SCORES, DOUBTS = "scores.tsv", "doubtful.tsv"
ESPEAK = "espeak"  # beside a lexicon that ``align --train`` wrote: the language that it was given


def lexicon_of(model: Path, given: Path | None) -> Path:
    """Return the given lexicon, or else the copy that came with the model or its graph."""
    if given:
        return given
    for lang in (model / STORED_LANG, model / "graph" / STORED_LANG):
        if lang.is_dir():
            return lang
    if not (model / "model.json").is_file():
        raise UserError(f"{model} holds no model. To train one on the audio, give --train true.")
    raise UserError(f"{model} has no lexicon. Give --lexicon, as a file or a lang directory.")


def lexicon_files(lexicon: Path) -> list[Path]:
    return lang_files(lexicon) if lexicon.is_dir() else [lexicon]


def doubted_in(directory: Path) -> list[str]:
    """Return the files or utterances whose transcripts are doubtful, worst first."""
    if not (directory / DOUBTS).is_file():
        return []
    lines = (directory / DOUBTS).read_text(encoding="utf-8").splitlines(keepends=True)
    rows = list(csv.reader(lines, delimiter="\t"))[1:]
    return list(dict.fromkeys(of_text_cell(row[0]) for row in rows))


def warn_of_doubts(directory: Path) -> None:
    if names := doubted_in(directory):
        console.warn(
            f"{len(names)} transcripts may not match their audio. {directory / DOUBTS} says where. "
            f"The worst are:{listing(names, 5)}"
        )
