"""These are the options of a search. They load without numpy."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Literal

from icefall_ext.pipeline.options import Limits

if TYPE_CHECKING:
    import numpy as np

# Beams are given as in Kaldi, whose acoustic scores are scaled by a tenth.
NATS_PER_BEAM = 10.0
# Sums over paths, and alignments of very long utterances, are pruned least.
WIDE_BEAM, DECODING_BEAM, ALIGNMENT_BEAM = 18.0, 13.0, 10.0
MOST_ACTIVE, MOST_ACTIVE_IN_DECODING = 7000, 2000
ROUGH_BEAM, ROUGH_ACTIVE = 0.75, 0.25  # shares of those in decoding, for a pass that only adapts
# Up to these numbers of nodes, a beam would save little.
LARGEST_EXACT_GRAPH, LARGEST_EXACT_GRAMMAR, LARGEST_EXACT_TRANSCRIPT = 5000, 2000, 64
LARGEST_EXACT_TRELLIS = 50_000_000  # nodes times frames


@dataclass(frozen=True)
class BeamOptions:
    beam: Annotated[
        float,
        "Prune with this beam, as in Kaldi. With 0, small graphs are searched exactly, and others "
        f"with {DECODING_BEAM:g} to decode and {ALIGNMENT_BEAM:g} to align.",
        Limits(0, 1e9),
    ] = 0.0
    max_active: Annotated[
        int,
        f"Under a beam, keep at most this many states a frame. 0 keeps {MOST_ACTIVE_IN_DECODING} "
        f"to decode and {MOST_ACTIVE} to train or align.",
        Limits(0, 2**29),
    ] = 0

    @property
    def most_active(self) -> int:
        return self.max_active or MOST_ACTIVE

    def beams(self, nodes: "np.ndarray", frames: "np.ndarray") -> "np.ndarray":
        """Return each utterance's beam in nats, or 0 for an exact search."""
        large = (nodes > LARGEST_EXACT_GRAPH) | (nodes * frames > LARGEST_EXACT_TRELLIS)
        import numpy as np

        return NATS_PER_BEAM * np.where(large, self.beam or WIDE_BEAM, self.beam)


@dataclass(frozen=True)
class SearchOptions(BeamOptions):
    engine: Annotated[Literal["native", "k2"], "The search engine is native or k2."] = "native"
    device: Annotated[Literal["auto", "cpu", "cuda"], "Run k2 on auto, cpu or cuda."] = "auto"

    def for_decoding(
        self, nodes: int, is_closed: bool, lm_weight: float, rough: BeamOptions | None = None
    ) -> "SearchOptions":
        """Return the options with a decoder's defaults, for graphs of up to so many nodes.

        A pass that only adapts gives `rough`. It prunes harder where those options are 0.
        """
        largest = LARGEST_EXACT_GRAPH if is_closed else LARGEST_EXACT_GRAMMAR
        beam = self.beam or (DECODING_BEAM if nodes > largest else 0.0)
        active = self.max_active or MOST_ACTIVE_IN_DECODING
        if rough:
            beam = rough.beam or beam * ROUGH_BEAM
            active = rough.max_active or math.ceil(active * ROUGH_ACTIVE)
        # A heavier grammar needs a wider beam, or words would be pruned as they begin.
        beam *= max(lm_weight / NATS_PER_BEAM, 1)
        return replace(self, beam=beam, max_active=active)


@dataclass(frozen=True)
class AlignmentOptions(SearchOptions):
    """A transcript's best path needs few states at a time, so a beam pays on small graphs."""

    def beams(self, nodes: "np.ndarray", frames: "np.ndarray") -> "np.ndarray":
        beams = super().beams(nodes, frames)
        if self.engine == "native":
            beams[(beams == 0) & (nodes > LARGEST_EXACT_TRANSCRIPT)] = (
                NATS_PER_BEAM * ALIGNMENT_BEAM
            )
        return beams


def require_engine(options: SearchOptions) -> None:
    """Make sure that the engine is there. Call this first: for k2, the command may restart."""
    if options.engine == "k2":
        from icefall_ext.pipeline.k2_environment import require_k2

        require_k2()
