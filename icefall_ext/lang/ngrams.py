"""Estimate n-gram models from transcripts, with interpolated Witten-Bell smoothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

Ngrams = dict[tuple[str, ...], tuple[float, float]]  # log10 probability and back-off


def estimate_ngrams(
    transcripts: Iterable[Sequence[str]], vocabulary: Sequence[str], order: int
) -> dict[int, Ngrams]:
    """Return the n-grams by order. Every word of the vocabulary is possible; others are skipped."""
    followers: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    known = set(vocabulary)
    for transcript in transcripts:
        words = ["<s>", *(word for word in transcript if word in known), "</s>"]
        for end in range(1, len(words)):
            for start in range(max(end - order + 1, 0), end + 1):
                followers[tuple(words[start:end])][words[end]] += 1
    back_offs = {h: len(seen) / (seen.total() + len(seen)) for h, seen in followers.items()}
    probabilities: dict[tuple[str, ...], float] = {("<s>",): 1e-99}
    for history in sorted(followers, key=len):
        seen, total = followers[history], followers[history].total()
        for word in seen if history else [*vocabulary, "</s>"]:
            shorter = probabilities[(*history[1:], word)] if history else 1 / (len(vocabulary) + 1)
            own = (1 - back_offs[history]) * seen[word] / total
            probabilities[(*history, word)] = own + back_offs[history] * shorter
    ngrams: dict[int, Ngrams] = defaultdict(dict)
    for gram, probability in probabilities.items():
        ngrams[len(gram)][gram] = (math.log10(probability), math.log10(back_offs.get(gram, 1)))
    return ngrams
