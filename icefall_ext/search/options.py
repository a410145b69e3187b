"""The options of a search. Light to import."""

from dataclasses import dataclass
from typing import Annotated, Literal

from icefall_ext.pipeline.options import Limits

# Beams are given as in Kaldi, whose acoustic scores are scaled by a tenth.
NATS_PER_BEAM = 10.0
DEFAULT_BEAM = 16.0


@dataclass(frozen=True)
class BeamOptions:
    beam: Annotated[
        float,
        "as in Kaldi; 0 searches small graphs exactly, and large ones with 16",
        Limits(0, 1e9),
    ] = 0.0
    max_active: Annotated[int, "most states kept per frame under a beam", Limits(1, 2**30)] = 7000


@dataclass(frozen=True)
class SearchOptions(BeamOptions):
    engine: Annotated[Literal["native", "k2"], "native or k2"] = "native"
    device: Annotated[Literal["auto", "cpu", "cuda"], "for k2: auto, cpu or cuda"] = "auto"


def require_engine(options: SearchOptions) -> None:
    """Call before any work: for k2, the command may start again in another environment."""
    if options.engine == "k2":
        from icefall_ext.pipeline.k2_environment import require_k2

        require_k2()
