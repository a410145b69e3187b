"""Muon updates the hidden matrices (Jordan and others, 2024), and Adam updates the rest.

torch has its own Muon only from 2.9, and k2's environment has 1.13. This one also updates each
parameter by itself, so that threads can share the work.
"""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor

MOMENTUM = 0.9
SQUARE_MOMENTUM = 0.99
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5


def _orthogonalised(matrix: Tensor, precision: torch.dtype) -> Tensor:
    """Return the matrix with all its singular values moved near 1, by Newton-Schulz iteration."""
    tall = len(matrix) > matrix.shape[1]
    x = ((matrix.T if tall else matrix) / (matrix.norm() + 1e-12)).to(precision)
    a, b, c = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.T if tall else x


class Moments:
    """These are the optimiser's moments of one parameter. A checkpoint needs only ``state``."""

    def __init__(self, parameter: Tensor, hidden: bool, precision: torch.dtype) -> None:
        self._parameter, self._hidden, self._precision = parameter, hidden, precision
        self.state = [torch.zeros_like(parameter) for _ in range(1 if hidden else 2)]

    @torch.no_grad()
    def update(self, gradients: Sequence[Tensor], step: int, rate: float, decay: float) -> None:
        """Update the parameter by the sum of the micro-batches' gradients. Steps count from 1."""
        gradient = reduce(torch.add, gradients)
        mean = self.state[0].lerp_(gradient, 1 - MOMENTUM)
        if self._hidden:
            matrix = gradient.lerp(mean, MOMENTUM).flatten(1)
            change = _orthogonalised(matrix, self._precision).view(gradient.shape)
            size = 0.2 * max(matrix.shape) ** 0.5  # as large as Adam's steps tend to be
        else:
            square = self.state[1].lerp_(gradient.square(), 1 - SQUARE_MOMENTUM)
            change = mean / (square.sqrt() + 1e-10)
            size = (1 - SQUARE_MOMENTUM**step) ** 0.5 / (1 - MOMENTUM**step)
        if self._parameter.ndim > 1:
            self._parameter.mul_(1 - rate * decay)
        self._parameter.add_(change, alpha=-rate * size)
