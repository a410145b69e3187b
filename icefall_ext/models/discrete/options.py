"""This module holds the options of discrete HMMs. It loads without numpy."""

from dataclasses import dataclass
from typing import Annotated

from icefall_ext.features.options import Normalisation
from icefall_ext.pipeline.options import Limits


@dataclass(frozen=True)
class DiscreteOptions:
    cmvn: Normalisation = "none"
    regressions: Annotated[
        tuple[float, ...], "Fit each order of derivative over this many ms.", Limits(1, 2000)
    ] = (210, 250)
    codewords: Annotated[int, "Use at most this many codewords per stream.", Limits(2, 4096)] = 128
    use_c0: Annotated[bool, "Keep c0, a frame's level, in the static stream."] = False
    num_iters: Annotated[int, "Run this many passes of Baum-Welch.", Limits(1, 1000)] = 12
    prior: Annotated[float, "Smooth each state with this many frames.", Limits(1e-6, 1e6)] = 10.0
