"""Which pretrained encoder, and which of its layers. Light to import."""

from dataclasses import dataclass
from typing import Annotated

from icefall_ext.pipeline.options import Limits


@dataclass(frozen=True)
class EncoderOptions:
    model: Annotated[str, "its name on the Hugging Face hub, or a folder"] = "openai/whisper-base"
    revision: Annotated[str, "on the hub: a branch, tag or commit"] = "main"
    layer: Annotated[int, "whose output is taken; -1 means the last", Limits(-1, 100)] = -1
