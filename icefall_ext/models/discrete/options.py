"""The options of discrete HMMs. Light to import."""

from dataclasses import dataclass
from typing import Annotated

from icefall_ext.features.options import Normalisation
from icefall_ext.pipeline.options import Limits


@dataclass(frozen=True)
class DiscreteOptions:
    cmvn: Normalisation = "none"
    regressions: Annotated[
        tuple[float, ...], "windows of the first, second, ... derivative, in ms", Limits(1, 2000)
    ] = (210, 250)
    codewords: Annotated[int, "per stream, at most", Limits(2, 4096)] = 128
    use_c0: Annotated[bool, "keep the first value of a frame, its level, in the static stream"] = (
        False
    )
    num_iters: Annotated[int, "passes of Baum-Welch", Limits(1, 1000)] = 12
    prior: Annotated[float, "frames spread evenly over a state's codewords", Limits(1e-6, 1e6)] = (
        10.0
    )
