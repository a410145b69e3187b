"""The stimuli of a threshold experiment, which repeat the same recordings in different noise.

The condition ``use`` says whether a repetition is for training, development or the test. Those for
training also have a ``run``. Run 0 is tested on the development stimuli, to find the SNRs to use.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Annotated

from icefall_ext.data.utterance import Mixture, Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.options import Limits, Seed

USE, RUN = "use", "run"
TRAIN, DEV, TEST = "train", "dev", "test"


@dataclass(frozen=True)
class RepetitionOptions:
    training_stimuli: Annotated[
        int, "Train each model on this many stimuli of each word.", Limits(1, 10_000)
    ] = 96
    dev_trials: Annotated[
        int, "Search with at least this many trials at each SNR.", Limits(10, 100_000)
    ] = 400
    runs: Annotated[int, "Train and test this many times at the best SNR.", Limits(5, 100)] = 10
    test_trials: Annotated[
        int, "Test each run with at least this many trials at each SNR.", Limits(10, 10_000)
    ] = 100
    seed: Seed = 0


def _by_text(utterances: Sequence[Utterance]) -> dict[str, list[Utterance]]:
    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.text or ""].append(utterance)
    return groups


def repetitions(
    recordings: Sequence[Utterance], fewest_choices: int, options: RepetitionOptions
) -> Iterator[Utterance]:
    """Yield the stimuli for closed sets of ``fewest_choices`` alternatives or more.

    All words are equally frequent, and each run is trained on every recording.
    """
    groups = _by_text(recordings)
    training = max(options.training_stimuli, *map(len, groups.values()))
    counts = [({USE: TRAIN, RUN: str(run)}, training) for run in range(options.runs + 1)]
    counts.append(({USE: DEV}, -(-options.dev_trials // fewest_choices)))
    counts.append(({USE: TEST}, options.runs * -(-options.test_trials // fewest_choices)))
    for text, own in groups.items():
        turns = cycle(random.Random(f"{options.seed} {text}").sample(own, len(own)))
        for marks, count in counts:
            for number, source in zip(range(count), turns, strict=False):
                name = f"{source.id}-{''.join(marks.values())}-{number:04d}"
                yield replace(source, id=name, conditions={**source.conditions, **marks})


def _mixture(stimulus: Utterance) -> Mixture:
    assert stimulus.audio.mixture is not None
    return stimulus.audio.mixture


def at_snr(stimuli: Sequence[Utterance], snr: float) -> list[Utterance]:
    """Return the same speech in the same pieces of noise, at another SNR in dB."""
    changed = []
    for stimulus in stimuli:
        mixture = _mixture(stimulus)
        mixture = mixture._replace(settings=mixture.settings.at_snr(snr), stored="")
        conditions = {**stimulus.conditions, "snr": f"{snr:g}"}
        changed.append(
            replace(stimulus, recording=mixture.recording(stimulus.id), conditions=conditions)
        )
    return changed


@dataclass(frozen=True)
class Stimuli:
    """These are the noisy repetitions of one closed set's words."""

    training: list[list[Utterance]]  # by run, from 0
    dev: list[Utterance]
    tests: list[list[Utterance]]  # by run, from 1

    @classmethod
    def of(cls, noisy: Sequence[Utterance], closed_set: str, texts: Collection[str]) -> "Stimuli":
        """Sort the stimuli by use and run.

        Each run is tested on its own stretch of the noise, so that the spread of the runs also
        shows how much the result depends on the sample of noise.
        """
        uses = defaultdict(list)
        for u in (u for u in noisy if u.text in texts):
            if USE not in u.conditions or not u.audio.mixture or not u.audio.mixture.noise:
                raise UserError(
                    f"{u.id} is no stimulus for a threshold. Run icefall-ext prepare-words, and "
                    "then steps/add_noise.sh."
                )
            marked = replace(u, conditions={**u.conditions, "closed_set": closed_set})
            uses[u.conditions[USE], int(u.conditions.get(RUN, 0))].append(marked)
        tested = _by_text(uses[TEST, 0])
        refuse([text for text in texts if text not in tested], "there are no test stimuli of:")
        runs = max(run for _, run in uses)
        tests: list[list[Utterance]] = [[] for _ in range(runs)]
        for own in tested.values():
            own.sort(key=lambda u: (_mixture(u).noise, _mixture(u).settings.noise_start))
            for place, stimulus in enumerate(own):
                tests[place * runs // len(own)].append(stimulus)
        return cls([uses[TRAIN, run] for run in range(runs + 1)], uses[DEV, 0], tests)
