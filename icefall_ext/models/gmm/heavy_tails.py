"""This kernel scores a GMM with Student's t in place of each Gaussian.

A frame that no state explains, such as a click or a burst of babble, then costs all of them about
the same, and no longer decides the word.
"""

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.jit import LANES, kernel
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs
from icefall_ext.search.types import Scores
from icefall_ext.search.windows import windows_on


@kernel
def score_into(out: Scores, item: int, graphs: Graphs, own: Scores, freedom: float) -> None:
    """Write an item's log likelihoods, less a constant, from on-demand scores of it alone.

    With 0 degrees of freedom, the densities stay Gaussian.
    """
    windows, (offsets, constant, scale, shift, _) = windows_on(graphs, own, 0), own.densities
    narrowing, power = np.float32(2 / freedom), np.float32((freedom + own.features.shape[1]) / 2)
    for t in range(0, len(own.features), LANES):
        for column, pdf in enumerate(windows.pdfs):
            total = simd.filled(IMPOSSIBLE)
            for g in range(offsets[u64(pdf)], offsets[u64(pdf + 1)]):
                cost = simd.filled(0)
                for d in range(scale.shape[1]):
                    x = simd.load(windows.source, d * windows.stride + t)
                    x = simd.multiply_add(x, scale[u64(g), u64(d)], shift[u64(g), u64(d)])
                    cost = simd.multiply_add(x, x, cost)
                if freedom:
                    cost = simd.log(simd.multiply_add(cost, narrowing, np.float32(1)))
                    cost = simd.multiply(cost, power)
                total = simd.log_add(total, simd.subtract(constant[u64(g)], cost))
            simd.store(out.values, out.starts[item] + column * out.strides[item] + t, total)
