"""A front end is a dataclass of its options. This module loads without numpy.

The arithmetic is in an extractor, whose module is imported on first use. Extractors import their
options only for type checking.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol

from icefall_ext.pipeline.options import Limits

if TYPE_CHECKING:
    from icefall_ext.kernels.ragged import Ragged

# Recipes know these options of steps/make_feats.sh by name, besides the front ends themselves.
NAMED_FRONT_ENDS = {
    "afe-drop": ["--front-end", "afe", "--drop-frames", "true"],
    "mfcc-c0": ["--front-end", "mfcc", "--use-energy", "false"],
    "net-fbank": ["--front-end", "fbank", "--num-mel-bins", "40"],
    "net-encoder": ["--front-end", "encoder"],
}
Method = Literal["none", "mva", "heq"]
FrameLength = Annotated[float, "Each frame lasts this many milliseconds.", Limits(1, 1000)]
FrameShift = Annotated[float, "Frames start this many milliseconds apart.", Limits(1, 1000)]
Dither = Annotated[float, "Add seeded noise of this RMS, in 16-bit steps.", Limits(0, 1e4)]


def split_normalisation(name: str) -> tuple[str, Method]:
    """Split a name such as wi007+mva into the front end and how it is normalised."""
    plain, _, method = name.rpartition("+")
    if plain and method in ("mva", "heq"):
        return plain, "mva" if method == "mva" else "heq"
    return name, "none"


class Extractor(Protocol):
    """An extractor computes a front end's features at one sample rate. Threads share it."""

    @property
    def frame_shift(self) -> float:
        """Return the distance between frames in samples."""

    def __call__(self, signals: "Ragged") -> "Ragged":
        """Turn float32 signals on the 16-bit scale into float32 (frames, dimensions) each."""


@dataclass(frozen=True)
class FrontEnd:
    name: ClassVar[str]
    implementation: ClassVar[str]  # its Extractor in this package, as module:class
    dither: Dither = 0.0
    normalise: Annotated[
        Method, "Normalise each utterance by mva or heq, or none. NAME+mva does the same."
    ] = "none"

    def extractor(self, rate: int) -> Extractor:
        """Return the front end for audio at ``rate`` Hz. Only this call imports numpy."""
        module, name = self.implementation.split(":")
        extractor: Extractor = getattr(import_module(f"{__package__}.{module}"), name)(self, rate)
        if self.normalise == "none":
            return extractor
        from icefall_ext.features.normalisation import NormalisingExtractor

        return NormalisingExtractor(extractor, self.normalise)

    @property
    def htk_kind(self) -> str:
        """Return HTK's parameter kind for the features, or USER if it has none for their layout."""
        return "USER"

    @property
    def label(self) -> str:
        """Return the front end's name in results."""
        return f"{self.plain_label}+{self.normalise}".removesuffix("+none")

    @property
    def plain_label(self) -> str:
        return self.name

    @property
    def settings(self) -> dict[str, Any]:
        """Return all but the label that the features depend on, in a form that JSON can hold."""
        return {name: value for name, value in asdict(self).items() if name != "normalise"}


@dataclass(frozen=True)
class Framed(FrontEnd):
    frame_length: FrameLength = 25.0
    frame_shift: FrameShift = 10.0

    def framing(self, rate: int, rounding: Callable[[float], int]) -> tuple[int, int]:
        """Return the frame length and the frame shift in samples."""
        return rounding(rate * self.frame_length / 1000), rounding(rate * self.frame_shift / 1000)
