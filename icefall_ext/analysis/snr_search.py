"""Simulate a threshold experiment, after the method of FADE (Schädler et al. 2016).

A recogniser is trained and tested on the same recordings, each time in other noise. A search on
development stimuli finds the training SNR that gives the lowest threshold. Models are then trained
anew at that SNR and measured on the test stimuli, so that the choice cannot flatter the result.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np

from icefall_ext.analysis.curves import snr_at
from icefall_ext.analysis.options import HIGHEST_SNR, LOWEST_SNR, SNR_STEP
from icefall_ext.data.repetitions import DEV, RUN, TEST, USE, Stimuli, at_snr
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline import console
from icefall_ext.scoring.trials import Trial

Recognise = Callable[[Any], list[list[str]]]  # from what ``hear`` gave to each stimulus's words


class Learner(Protocol):
    """A learner gives a recogniser for any training stimuli."""

    @property
    def is_trained(self) -> bool:
        """Tell whether the stimuli make any difference to it."""

    def hear(self, stimuli: Sequence[Utterance]) -> Any:
        """Return test stimuli in the form that all of its recognisers take."""

    def train(self, stimuli: Sequence[Utterance]) -> Recognise: ...


def crossing(snrs: Sequence[float], accuracies: Sequence[float], target: float) -> float:
    """Return the SNR at which a curve first reaches the target.

    It is -inf if the curve starts there already, and inf if it never gets there.
    """
    if accuracies[0] >= target or max(accuracies) < target:
        return -np.inf if accuracies[0] >= target else np.inf
    return float(snr_at(np.array(snrs, float), np.array(accuracies), target))


def bracket(accuracy: Callable[[int], float], start: int, step: int, target: float) -> list[int]:
    """Walk from ``start`` until the accuracy crosses the target, or the SNR reaches its limit.

    Return the SNRs on the way, in rising order.
    """
    passes, snrs = accuracy(start) >= target, [start]
    step = -step if passes else step
    while (accuracy(snrs[-1]) >= target) == passes and LOWEST_SNR <= snrs[-1] + step <= HIGHEST_SNR:
        snrs.append(snrs[-1] + step)
    return sorted(snrs)


def best_training(
    accuracy: Callable[[int, int], float], target: float, is_trained: bool = True
) -> tuple[int, float]:
    """Return the training SNR with the lowest threshold, and that threshold.

    ``accuracy`` takes the training and the test SNR. The range of training SNRs grows until the
    best has one worse below it and two above, where thresholds rise more slowly.
    """
    matched = bracket(lambda snr: accuracy(snr, snr), 0, 2 * SNR_STEP, target)
    start = next((snr for snr in matched if accuracy(snr, snr) >= target), matched[-1])
    trains, tests = [start], list(range(max(start - 2 * SNR_STEP, LOWEST_SNR), start + 1, SNR_STEP))
    while True:
        found = {t: crossing(tests, [accuracy(t, snr) for snr in tests], target) for t in trains}
        best = min(found, key=found.__getitem__)
        if found[best] == -np.inf and tests[0] > LOWEST_SNR:
            tests.insert(0, tests[0] - SNR_STEP)
        elif is_trained and best == trains[0] and best > LOWEST_SNR and found[best] < np.inf:
            trains.insert(0, best - SNR_STEP)
        elif is_trained and best in trains[-2:] and trains[-1] < HIGHEST_SNR:
            trains.append(trains[-1] + SNR_STEP)
        else:
            return best, found[best]


def simulate(
    learner: Learner, stimuli: Stimuli, responses: Mapping[str, str], target: float
) -> list[Trial]:
    """Return the counted trials of the search and of the test, for one closed set.

    ``responses`` has the response that each alternative stands for.
    """
    counts: Counter[tuple[object, ...]] = Counter()

    def scored(own: Sequence[Utterance], words: list[list[str]], *labels: object) -> float:
        refs = [responses[stimulus.text or ""] for stimulus in own]
        answers = list(zip(refs, (responses.get(" ".join(w), "") for w in words), strict=True))
        counts.update((*labels, *answer) for answer in answers)
        return 100 * sum(ref == hyp for ref, hyp in answers) / len(answers)

    model = cache(lambda train: learner.train(at_snr(stimuli.training[0], train)))
    heard = cache(lambda snr: learner.hear(at_snr(stimuli.dev, snr)))

    @cache
    def developing(train: int, snr: int) -> float:
        return scored(stimuli.dev, model(train)(heard(snr)), DEV, 0, train, snr)

    def searching(train: int, snr: int) -> float:
        return developing(train if learner.is_trained else 0, snr)

    best, guess = best_training(searching, target, learner.is_trained)
    heard.cache_clear()
    runs = console.progress(stimuli.training[1:], len(stimuli.tests), "runs")
    models = [learner.train(at_snr(own, best)) for own in runs]

    @cache
    def testing(snr: int) -> float:
        accuracies = [
            scored(own, recognise(learner.hear(at_snr(own, snr))), TEST, run, best, snr)
            for run, (own, recognise) in enumerate(zip(stimuli.tests, models, strict=True), 1)
        ]
        return float(np.mean(accuracies))

    # The test's SNRs are whole dB and lie on both sides of the guess, where a straight line fits.
    start = round(np.clip(guess - SNR_STEP / 2, LOWEST_SNR, HIGHEST_SNR))
    for snr in bracket(testing, start, SNR_STEP, target):
        console.log(f"trained at {best} dB, tested at {snr} dB: {testing(snr):.1f}% correct")
    columns = (USE, RUN, "train", "snr", "presented", "response", "count")
    trials = [dict(zip(columns, map(str, (*key, n)), strict=True)) for key, n in counts.items()]
    return trials if learner.is_trained else [trial | {"train": ""} for trial in trials]
