"""Compute CTC's loss in little memory. torch's own keeps a value for every frame and state."""

from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional

BLOCK = 128  # frames whose forward probabilities are held at once


def _forward(row: Tensor, scores: Tensor, states: Tensor) -> Iterator[Tensor]:
    """Yield the states' log forward probabilities at each frame, from those before the first."""
    skips = functional.pad(torch.where(states[2:] == states[:-2], -torch.inf, 0.0), (2, 0))
    skips = skips[: len(states)].to(row)
    for frame in scores:
        before = functional.pad(row, (2, 0), value=-torch.inf)
        row = row.logaddexp(before[1:-1]).logaddexp(before[:-2] + skips) + frame[states]
        yield row


def ctc_in_blocks(log_probs: Tensor, labels: Tensor, blank: int) -> Tensor:
    """Return the loss of one utterance, for log probabilities (frames, pdfs).

    The forward pass keeps one row of each block, and the backward pass computes the block again.
    """
    scores = log_probs.detach().double()
    states = labels.new_full((2 * len(labels) + 1,), blank)
    states[1::2] = labels
    start = scores.new_full(states.shape, -torch.inf)
    start[0] = 0
    firsts = [start, *islice(_forward(start, scores, states), BLOCK - 1, None, BLOCK)]
    betas = _forward(start, scores.flip(0), states.flip(0))
    posteriors, total = torch.zeros_like(scores), None
    for first in reversed(range(0, len(scores), BLOCK)):
        alphas = list(_forward(firsts[first // BLOCK], scores[first : first + BLOCK], states))
        total = alphas[-1][-2:].logsumexp(0) if total is None else total
        for frame, alpha in reversed(list(enumerate(alphas, first))):
            both = alpha + next(betas).flip(0) - scores[frame][states]
            posteriors[frame].index_add_(0, states, (both - total).exp())
    linear = (log_probs * posteriors).sum()
    return linear.detach() - linear - total
