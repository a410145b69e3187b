"""The options of a search. Light to import."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from icefall_ext.pipeline.options import Limits

if TYPE_CHECKING:
    import numpy as np

# Beams are given as in Kaldi, whose acoustic scores are scaled by a tenth.
NATS_PER_BEAM = 10.0
DEFAULT_BEAM = 18.0
# Up to here, an exact search costs little more than scoring the frames.
LARGEST_EXACT_GRAPH = 5_000  # nodes
LARGEST_EXACT_TRELLIS = 50_000_000  # nodes times frames


@dataclass(frozen=True)
class BeamOptions:
    beam: Annotated[
        float,
        "as in Kaldi; 0 searches small graphs exactly, and large ones with 18",
        Limits(0, 1e9),
    ] = 0.0
    max_active: Annotated[int, "most states kept per frame under a beam", Limits(2, 2**29)] = 7000

    def beams(self, nodes: "np.ndarray", frames: "np.ndarray") -> "np.ndarray":
        """Each utterance's beam in nats, or 0 for an exact search."""
        large = (nodes > LARGEST_EXACT_GRAPH) | (nodes * frames > LARGEST_EXACT_TRELLIS)
        return NATS_PER_BEAM * (self.beam + large * DEFAULT_BEAM * (not self.beam))


@dataclass(frozen=True)
class SearchOptions(BeamOptions):
    engine: Annotated[Literal["native", "k2"], "native or k2"] = "native"
    device: Annotated[Literal["auto", "cpu", "cuda"], "for k2: auto, cpu or cuda"] = "auto"


def require_engine(options: SearchOptions) -> None:
    """Call before any work: for k2, the command may start again in another environment."""
    if options.engine == "k2":
        from icefall_ext.pipeline.k2_environment import require_k2

        require_k2()
