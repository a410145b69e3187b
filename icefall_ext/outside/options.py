"""The names and options of outside recognisers. This module needs only the standard library."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Limits, Seed

HUB = "hf:"
# The features and the training set of such a recogniser, as the results name them.
FEATURES, TRAINING = "audio", "unknown"


@dataclass(frozen=True)
class OutsideOptions:
    """These options apply to models of the hub. A user's function has none."""

    bias_tokens: Annotated[
        int,
        "Measure the model's bias on this many training tokens of each alternative. 0 keeps it.",
        Limits(0, 1000),
    ] = 10
    spellings: Annotated[
        Path | None, "Read lines of a closed set's word and how the model would write it."
    ] = None
    language: Annotated[str, "Tell a multilingual Whisper to expect this language."] = "en"
    padding_frames: Annotated[
        int,
        "Let this many frames stand for Whisper's padding to 30 s. 0 computes all of it.",
        Limits(0, 1000),
    ] = 0
    revision: Annotated[str, "Load this branch, tag or commit of the model."] = "main"
    batch_size: Annotated[int, "Give a GPU this many utterances at once.", Limits(1, 1024)] = 16
    device: Annotated[Literal["auto", "cpu", "cuda"], "Compute on auto, cpu or cuda."] = "auto"
    seed: Seed = 0


def is_outside(text: str) -> bool:
    """Tell ``hf:ORG/MODEL``, ``hf:FOLDER`` and ``file.py:function`` from the name of a system."""
    return text.startswith(HUB) or bool(re.fullmatch(r".*\.py:\w+", text))


def located(recogniser: str) -> str:
    """Return a recogniser with its file or folder as an absolute path, which must exist."""
    if recogniser.startswith(HUB):
        model = recogniser.removeprefix(HUB)
        if model and (folder := Path(model).expanduser()).is_dir():
            return f"{HUB}{folder.absolute()}"
        if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model):
            raise UserError(f"{recogniser} is neither a folder nor a name such as hf:ORG/MODEL.")
        return recogniser
    if not is_outside(recogniser):
        raise UserError(f"'{recogniser}' is not hf:ORG/MODEL, hf:FOLDER or file.py:function.")
    file, _, function = recogniser.rpartition(":")
    if not (path := Path(file).expanduser()).is_file():
        raise UserError(f"{recogniser}: {path} does not exist.")
    return f"{path.absolute()}:{function}"
