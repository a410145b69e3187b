"""Cut an aligned recording into utterances for training, without its doubtful places."""

from bisect import bisect_left
from collections.abc import Iterator

from icefall_ext.alignment.results import AlignedWord, Alignment

LONGEST, LONGEST_PAUSE, MARGIN = 15.0, 2.0, 0.3  # seconds; the margin is silence at each end
FEWEST_WORDS = 3  # between two doubts, as so few can fit a wrong transcript by chance
Segment = tuple[float, float, list[AlignedWord]]


def segments_of(alignment: Alignment) -> Iterator[Segment]:
    """Yield each segment's start, end and words. Cuts lie in the longest pauses."""
    taken = sorted([*((w.start, w.end) for w in alignment.said), *alignment.untranscribed])
    taken = [(-2 * MARGIN, -2 * MARGIN), *taken, (alignment.seconds + 2 * MARGIN,) * 2]
    fewest = FEWEST_WORDS if alignment.doubtful else 1
    for run in _runs(alignment):
        for words in _split(run) if len(run) >= fewest else ():
            start, end = words[0].start, words[-1].end
            before = taken[bisect_left(taken, (start,)) - 1][1]
            after = taken[bisect_left(taken, (end,))][0]
            start = max(start - MARGIN, (before + start) / 2, 0)
            end = min(end + MARGIN, (end + after) / 2, alignment.seconds)
            yield round(start, 3), round(end, 3), words


def _runs(alignment: Alignment) -> list[list[AlignedWord]]:
    """Return the runs of words that no doubt interrupts."""
    gaps = [start for start, _ in alignment.untranscribed]
    runs: list[list[AlignedWord]] = [[]]
    for word in alignment.words:
        if word.doubt or (
            runs[-1] and bisect_left(gaps, runs[-1][-1].end) < bisect_left(gaps, word.start)
        ):
            runs.append([])
        if not word.doubt:
            runs[-1].append(word)
    return runs


def _split(words: list[AlignedWord]) -> Iterator[list[AlignedWord]]:
    first = 0
    while first < len(words):
        last = first + 1  # Words from first to before last fit into one segment.
        while last < len(words) and words[last].start - words[last - 1].end <= LONGEST_PAUSE:
            if words[last].end - words[first].start > LONGEST - 2 * MARGIN:
                later = range(last, first + (last - first) // 3, -1)
                last = max(later, key=lambda k: words[k].start - words[k - 1].end)
                break
            last += 1
        yield words[first:last]
        first = last
