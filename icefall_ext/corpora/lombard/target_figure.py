"""A word's phoneme targets, as in figure 1 of Applebaum, Hanson and Morin."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from matplotlib.figure import Figure

from icefall_ext.models.templates.model import Templates
from icefall_ext.report.canvas import COLOURS, Canvas, Picture

MOST_PHONEMES = 5
LEAST_PROBABILITY = 0.15  # of a target that is drawn


class Target(NamedTuple):
    """A region of a word in which one part of a phoneme is expected to be similar."""

    phoneme: str
    part: int
    left: float  # seconds
    right: float
    peak: float
    probability: float


def targets_of(templates: Templates, word: str) -> Iterator[Target]:
    """Yield a word's targets, with their times in seconds."""
    tc, number = templates.tc, templates.words.index(word)
    assert tc is not None
    for k in range(*tc.offsets[number : number + 2]):
        left, right = (float(side[k] * tc.seconds[number]) for side in (tc.left, tc.right))
        phoneme, part = templates.phonemes.units[tc.unit[k]]
        yield Target(phoneme, part, left, right, float(tc.peak[k]), float(tc.probability[k]))


def target_figure(canvas: Canvas, prototypes: Mapping[str, list[Target]]) -> Picture:
    """Draw a row for each prototype, and a column for each of its most probable phonemes."""
    weights: Counter[str] = Counter()
    for target in (target for targets in prototypes.values() for target in targets):
        weights[target.phoneme] += round(100 * target.probability)
    phonemes = [name for name, _ in weights.most_common(MOST_PHONEMES)]
    figure = Figure((8.5, 0.5 + 1.15 * len(prototypes)), layout="constrained")
    grid = figure.subplots(len(prototypes), len(phonemes), sharex=True, sharey=True, squeeze=False)
    for row, (name, targets) in zip(grid, prototypes.items(), strict=True):
        row[0].set(ylabel=name, ylim=(0, 1.3), yticks=[0, 0.5, 1])
        for phoneme, part, left, right, peak, probability in targets:
            if phoneme in phonemes and probability >= LEAST_PROBABILITY:
                axes, colour = row[phonemes.index(phoneme)], COLOURS[part % len(COLOURS)]
                times = [1000 * left, 500 * (left + right), 1000 * right]
                axes.fill(
                    times, [0, peak, 0], facecolor=(colour, probability / 2), edgecolor=colour
                )
                height = peak + 0.03 + 0.14 * (part % 2)
                label = f"{100 * probability:.0f}"
                axes.text(times[1], height, label, ha="center", fontsize=7, color=colour)
    for top, bottom, phoneme in zip(grid[0], grid[-1], phonemes, strict=True):
        top.set_title(phoneme)
        bottom.set(xlabel="Time (ms)", xlim=(0, None))
    caption = (
        "Phoneme targets. A triangle spans a target's mean start and end, up to its mean peak "
        "similarity, under the percentage of tokens that have it. Blue, orange and green are the "
        f"successive parts of a phoneme. Targets below {LEAST_PROBABILITY:.0%} are left out. Only "
        "the normal prototypes recognise: the others are made from test tokens, for this figure."
    )
    return canvas.save(figure, "targets", caption)
