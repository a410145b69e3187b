"""The grid of a run: front ends by processes by maskers by training sets by folds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from icefall_ext.audio.options import CLEAN
from icefall_ext.pipeline.files import numbered_lines
from icefall_ext.pipeline.options import split_list

USUAL = "default"  # in --features: each system's usual front end
MULTI = "multi"
FOLDS = "data/split/folds"


@dataclass(frozen=True)
class Layout:
    """The keys of the line ``grid`` in ``run.sh``, most of which say where things lie.

    A part of a path in square brackets is left out where its placeholder has the usual value.
    """

    source: str = "data/split/pool"  # the audio, as stage 1 leaves it
    pool: str = "data/{features}/all_{snr}"  # its features, which the folds share where they can
    sets: str = "data/{features}/{fold}/{part}_{snr}"  # empty if the pools are the sets
    exp: str = "exp/{system}_{features}_{training}[_{fold}]"
    decode: str = "decode_{test}"
    lang: str = "data/lang"
    features: str = "mfcc"  # the usual front end
    train: str = "train"  # the part that systems are trained on
    tests: str = "test"  # the parts that they are tested on
    training: str = "train"  # the usual one's name in the results
    snrs: str = ""  # at which noise is added, if the recipe has no option for them
    folds: str = ""  # their names, if stage 1 does not list them
    phones: str = "false"  # whether phones are recognised; mono chooses their pronunciations
    reference: str = ""  # the system that runs as it is, beside other --features or a --process

    def trained_part(self, training: str, pattern: str = "") -> str:
        usual = ("training",) if training == self.training else ()
        return fill(pattern or self.train, *usual, training=training)


class Condition(NamedTuple):
    """A point of the grid. The first three are names, which are empty for none."""

    features: str
    process: str
    noise: str
    training: str
    fold: str


@dataclass
class Grid:
    """The axes of a run. The dictionaries hold the options' values by their names."""

    layout: Layout
    features: dict[str, str] = field(default_factory=lambda: {USUAL: USUAL})
    processes: dict[str, str] = field(default_factory=lambda: {"": ""})
    maskers: dict[str, str] = field(default_factory=lambda: {"": ""})
    plain_masker: str = ""  # the work directory's first, which paths do not name
    snrs: list[str] = field(default_factory=list)  # empty if the recipe adds no noise
    training: list[str] = field(default_factory=list)

    def folds(self, work_dir: Path) -> list[str]:
        """Return the names of the folds, teams or talkers. Before stage 1 there is one."""
        if self.layout.folds or not self.layout.sets or not (work_dir / FOLDS).exists():
            return split_list(self.layout.folds or "1")
        return [line for _, line in numbered_lines(work_dir / FOLDS)]

    def training_sets(self) -> list[str]:
        """Return their names: an SNR, clean or multi where the recipe adds noise."""
        if not self.snrs:
            return self.training or [self.layout.training]
        matched = self.snrs if {"matched", "crossed"} & set(self.training) else []
        others = [name for name in (CLEAN, MULTI) if name in self.training]
        return [snr for snr in matched if snr not in others] + others

    def test_snrs(self, training: str) -> list[str]:
        """Return the SNRs at which the models of a training set are tested."""
        if not self.snrs:
            return [""]
        is_matched = "crossed" not in self.training and training not in self.training
        return [training] if is_matched else self.snrs

    def conditions(self, work_dir: Path) -> Iterator[Condition]:
        axes = self.features, self.processes, self.maskers, self.training_sets()
        return (Condition(*point) for point in product(*axes, self.folds(work_dir)))

    def with_masker(self, name: str, noise: str) -> str:
        """Return a name as paths have it, which is with the masker unless that is the first."""
        return name if noise in ("", self.plain_masker) else f"{name}_{noise}"

    def snr_name(self, snr: str, noise: str) -> str:
        """Return an SNR as paths have it. All maskers share the clean speech."""
        return snr if snr == CLEAN else self.with_masker(snr, noise)


@cache
def fill(pattern: str, *usual: str, **values: str) -> str:
    """Put the values into a path of the layout. ``usual`` names those that brackets leave out."""

    def optional(match: re.Match[str]) -> str:
        return "" if match[2] in usual else match[1]

    pattern = re.sub(r"\[([^][{]*\{(\w+)\}[^][]*)\]", optional, pattern)
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), pattern)
