"""These commands show what is inside a model, its tree and its alignments."""

import math
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.audio.options import Channel
from icefall_ext.commands.arguments import AnyNames
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Limits


def show_model(
    model: Path, *, phones: Annotated[bool, "Also list each phone's sizes and duration."] = False
) -> None:
    """Print a model's sizes, features and training stages, as Kaldi's gmm-info does."""
    from icefall_ext.models.acoustic import AcousticModel
    from icefall_ext.models.description import facts_of, phone_table
    from icefall_ext.report.text import aligned

    read = AcousticModel.read(model)
    for name, value in facts_of(read).items():
        print(f"{name:<24}{value}")
    if phones:
        print("", *aligned(phone_table(read)), sep="\n")


def show_tree(
    model: Path,
    *phones: AnyNames,
    format: Annotated[Literal["text", "dot"], "Print text, or dot for Graphviz."] = "text",
) -> None:
    """Print the questions that choose each state's pdf, as Kaldi's draw-tree does.

    Without <phones>, it shows the trees of all.
    """
    from icefall_ext.models.acoustic import AcousticModel
    from icefall_ext.models.description import tree_as_dot, tree_as_text

    lines = tree_as_dot if format == "dot" else tree_as_text
    print("\n".join(lines(AcousticModel.read(model), phones)))


def show_alignments(
    data: Path,
    ali: Path,
    *utterances: AnyNames,
    picture: Annotated[Path | None, "Draw one utterance into this .png, .pdf or .svg file."] = None,
    start: Annotated[float, "Begin this many seconds into each utterance.", Limits(0, 1e6)] = 0.0,
    end: Annotated[float, "End here. 0 shows all, or in a picture 10 s.", Limits(0, 1e6)] = 0.0,
    channel: Channel = "",
) -> None:
    """Print the words, phones and states of the <utterances>, or of all, with their times.

    <data> and <ali> are those of steps/align_si.sh, or the <folder> and <out> of 'align'.
    """
    from icefall_ext.alignment.stored import as_lines, read_shown

    if end and end <= start:
        raise UserError("--end must be later than --start.")
    shown = read_shown(data, ali, utterances)
    if picture:
        if len(shown) != 1 or picture.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise UserError("--picture takes a .png, .pdf or .svg file, and one utterance's name.")
        from icefall_ext.alignment.picture import picture_of
        from icefall_ext.data.sounds import Sound

        ((utterance, words, phones, _),) = shown
        sound = Sound.of_utterance(utterance, channel)
        picture_of(sound, words, phones, start, end).savefig(picture, dpi=120)
    for one in shown:
        print("\n".join(as_lines(one, start, end or math.inf)))
