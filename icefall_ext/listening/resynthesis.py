"""Speech made from stored features alone, so that a listener has what a recogniser has."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icefall_ext.audio.vocoder import pulse_train
from icefall_ext.data.loading import FULL_SCALE
from icefall_ext.data.stimuli import WavFolder, warn_if_loud
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.store import FeatureStore
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.listening.inverse import Batch, Batches, Framing, Inverse
from icefall_ext.listening.options import SynthesisOptions
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.scoring.trials import RESYNTHESISED, SIGNAL


class Synthesiser:
    def __init__(self, inverse: Inverse, options: SynthesisOptions) -> None:
        self._inverse, self._options = inverse, options
        self._framing = Framing(inverse.kind)
        self._extractor = self._framing.front_end.extractor(self._framing.rate)

    def __call__(self, features: np.ndarray, name: str) -> np.ndarray:
        """Return samples on the 16-bit scale, with as many frames as ``features`` (frames, dim).

        The name seeds a noise excitation.
        """
        stft, frames = self._framing.stft, len(features)
        # The first and last frames repeat, so that windows overlap fully over the whole signal.
        margin = -(-stft.width // stft.shift)
        start = margin * stft.shift + self._framing.lead
        wanted = slice(start, start + frames * stft.shift + self._framing.reach)
        signal = self._excitation(stft.span(frames + 2 * margin), name)
        fine_structure = np.abs(stft(signal))

        def synthesised(aim: np.ndarray, guess: np.ndarray) -> np.ndarray:
            envelopes = np.pad(self._inverse.magnitudes(aim), ((margin, margin), (0, 0)), "edge")
            return stft.griffin_lim(envelopes * fine_structure, guess, self._options.iterations)

        aim, attempts = features, []
        for _ in range(1 + self._options.corrections):
            signal = synthesised(aim, signal)
            reached = self._extractor(Ragged.of([signal[wanted]])).values[:frames]
            error = np.zeros_like(features)
            error[: len(reached)] = features[: len(reached)] - reached
            attempts.append((float(np.sum(error**2)), signal[wanted]))
            aim = aim + error
        # Corrections overshoot where no signal with this excitation has the features.
        return min(attempts, key=lambda attempt: attempt[0])[1]

    def _excitation(self, count: int, name: str) -> np.ndarray:
        if self._options.excitation == "pulses":
            return pulse_train(count, self._framing.rate, self._options.pitch)
        rng = np.random.default_rng([self._options.seed, zlib.crc32(name.encode())])
        return rng.standard_normal(count, np.float32)

    def batch(self, batch: Batch) -> list[np.ndarray]:
        """Return each utterance's samples, with full scale at 1."""
        scale = 10 ** (self._options.gain / 20) / FULL_SCALE
        return [scale * self(features, utterance.id) for utterance, features in batch]


def write_resynthesis(
    utterances: Sequence[Utterance],
    store: FeatureStore,
    synthesiser: Synthesiser,
    folder: WavFolder,
    executor: Executor,
) -> list[Utterance]:
    """Write the resynthesised audio, and return the utterances that point to it."""
    refuse(
        [u.id for u, frames in zip(utterances, store.lengths, strict=True) if not frames],
        "these are too short for a frame, so there is nothing to resynthesise. Leave them out:",
    )
    batches = executor.map(synthesiser.batch, Batches(utterances, store), "resynthesis")
    written, peaks, rate = [], [], store.kind.sample_rate
    for utterance, samples in zip(utterances, (s for batch in batches for s in batch), strict=True):
        marked = replace(utterance, conditions={**utterance.conditions, SIGNAL: RESYNTHESISED})
        written.append(folder.add(marked, samples, rate))
        peaks.append(float(np.abs(samples).max()))
    warn_if_loud(
        peaks, "Our steps and listening tests do not clip them. For other players, lower --gain."
    )
    return written
