"""Cut a long recording and its transcript at the same places.

The recording is recognised with a bigram of its transcript, as by Moreno, Joerg, Van Thong and
Glickman (1998). Where several words in a row agree with the transcript, both can be cut between
them. What is wrong in a transcript then stays between two cuts.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

SHORTEST, USUAL, LONGEST = 8.0, 20.0, 60.0  # seconds of a piece
AGREEING = 2  # words on each side of a cut
LONGEST_JUMP = 200  # words of the transcript from one possible cut to the next
SHORTEST_NGRAM, PAIRS_PER_WORD = 3, 20
Timed = tuple[str, float, float]  # a recognised word, and its start and end in seconds


class Cut(NamedTuple):
    time: float
    word: int  # the place in the transcript of the first word after it


def cuts_of(ref: Sequence[str], hyp: Sequence[Timed], seconds: float) -> list[Cut]:
    """Return the cuts, from the start to the end, given the transcript and the recognised words."""
    places = matches(ref, [word for word, _, _ in hyp])
    # Each pause between two recognised words has a middle and a length.
    middles = [round((a[2] + b[1]) / 2, 2) for a, b in pairwise(hyp)]
    lengths = [b[1] - a[2] for a, b in pairwise(hyp)]
    sure = [
        k
        for k in range(len(middles))
        if k + 1 in places
        and all(places.get(k + 1 + d) == places[k + 1] + d for d in range(-AGREEING, AGREEING))
    ]
    times = [middles[k] for k in sure]
    # Where nothing agrees, a cut's word is interpolated between the words that do.
    knots = [(0.0, 0), *((hyp[k][1 + d], places[k] + d) for k in places for d in (0, 1))]
    knot_times, knot_words = np.transpose([*knots, (seconds, len(ref))])
    cuts = [Cut(0.0, 0)]
    while seconds - (start := cuts[-1].time) > USUAL + SHORTEST:
        first, last = bisect_left(times, start + SHORTEST), bisect_right(times, start + USUAL)
        near = sure[first : max(last, first + 1)]
        if near and middles[near[0]] <= start + LONGEST:
            pause = max(near, key=lengths.__getitem__)
            cuts.append(Cut(middles[pause], max(places[pause + 1], cuts[-1].word)))
        elif seconds - start > LONGEST:
            window = range(*(bisect_left(middles, start + s * LONGEST) for s in (0.5, 0.8)))
            time = middles[max(window, key=lengths.__getitem__)] if window else start + LONGEST / 2
            cuts.append(Cut(time, round(float(np.interp(time, knot_times, knot_words)))))
        else:
            break
    # Where the text runs far ahead of the audio, a short piece keeps the search small and exact.
    for pair in pairwise(sure):
        if places[pair[1] + 1] - places[pair[0] + 1] > LONGEST_JUMP:
            cuts += [Cut(middles[k], places[k + 1]) for k in pair]
    return [*map(Cut._make, sorted(dict(cuts).items())), Cut(seconds, len(ref))]


def matches(ref: Sequence[str], hyp: Sequence[str]) -> dict[int, int]:
    """Return the place in ``ref`` of each word of ``hyp`` that lies in a common n-gram, in order.

    The n-grams are the longest chain that runs forward in both (Hunt and Szymanski 1977).
    """
    order, candidates = _common_ngrams(ref, hyp)
    ends: list[int] = []  # for each length of chain, the least place in ``ref`` that ends one
    chains: list[tuple] = []
    for k, places in enumerate(candidates):
        for place in reversed(places):
            length = bisect_left(ends, place)
            if length == len(ends) or place < ends[length]:
                ends[length : length + 1] = [place]
                chains[length : length + 1] = [(k, place, chains[length - 1] if length else ())]
    found, chain = [], chains[-1] if chains else ()
    next_k, next_place = len(hyp), len(ref)
    while chain:
        k, place, chain = chain
        for d in reversed(range(order)):
            if k + d < next_k and place + d < next_place:
                next_k, next_place = k + d, place + d
                found.append((next_k, next_place))
    return dict(reversed(found))


def _common_ngrams(ref: Sequence[str], hyp: Sequence[str]) -> tuple[int, list[list[int]]]:
    """Return an order, and for each n-gram of ``hyp`` its places in ``ref``.

    The fewer different words there are, the higher the order, so that the pairs do not grow with
    the square of the length. Of a text that only repeats itself, the nearest places count.
    """
    for order in (SHORTEST_NGRAM, 4, 6, 9, 12):
        places = defaultdict(list)
        for place in range(len(ref) - order + 1):
            places[tuple(ref[place : place + order])].append(place)
        found = [places.get(tuple(hyp[k : k + order]), []) for k in range(len(hyp) - order + 1)]
        if sum(map(len, found)) <= PAIRS_PER_WORD * len(hyp):
            return order, found
    firsts = (
        max(bisect_left(own, k * len(ref) // len(hyp)) - PAIRS_PER_WORD, 0)
        for k, own in enumerate(found)
    )
    return order, [own[at : at + 2 * PAIRS_PER_WORD] for own, at in zip(found, firsts, strict=True)]
