"""Write a data directory's utterances as WAV files, after any mixing and processing."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from icefall_ext.audio.wav import float_wav
from icefall_ext.data import loading
from icefall_ext.data.loading import FULL_SCALE, attempt_each, load_samples, refuse_unusable
from icefall_ext.data.utterance import Recording, Utterance, file_name
from icefall_ext.pipeline import console
from icefall_ext.pipeline.executor import Executor

FOLDER = "wav"


class WavFolder:
    """This writes a file for each utterance into ``out``, which will move to ``dest``."""

    def __init__(
        self, out: Path, dest: Path, encode: Callable[[np.ndarray, int], bytes] = float_wav
    ) -> None:
        self._out, self._dest, self._encode = out.resolve(), dest.resolve(), encode
        (out / FOLDER).mkdir(exist_ok=True)

    def add(self, utterance: Utterance, samples: np.ndarray, rate: int) -> Utterance:
        """Write samples with full scale at 1, and return the utterance with them as its audio."""
        file = f"{FOLDER}/{file_name(utterance.id)}.wav"
        (self._out / file).write_bytes(self._encode(samples, rate))
        recording = Recording(utterance.id, "file", str(self._dest / file), rate, len(samples))
        return utterance.with_audio(recording)


def warn_if_loud(peaks: Iterable[float], advice: str) -> None:
    if loud := [peak for peak in peaks if peak > 1]:
        excess = 20 * np.log10(max(loud))
        console.warn(f"{len(loud)} files pass full scale, by up to {excess:.1f} dB. {advice}")


def write_stimuli(
    utterances: Sequence[Utterance], channel: str, folder: WavFolder, executor: Executor
) -> list[Utterance]:
    """Write the utterances into the folder, and return them with those files as their audio."""
    written, peaks = zip(*write_audio(utterances, channel, folder, executor), strict=True)
    warn_if_loud(peaks, "They are not clipped, but a player will clip them at the same volume.")
    return list(written)


def write_audio(
    utterances: Sequence[Utterance], channel: str, folder: WavFolder, executor: Executor
) -> list[tuple[Utterance, float]]:
    """Write each utterance's file. Return it with that as its audio, and its largest sample."""

    def write(utterance: Utterance) -> tuple[Utterance, float]:
        samples = load_samples(utterance, channel) / FULL_SCALE
        return folder.add(utterance, samples, utterance.audio.rate), float(np.abs(samples).max())

    if not executor.is_local:
        loading.anchor_paths(utterances)
    results = list(executor.map(lambda u: attempt_each(write, [u]), utterances, "writing"))
    refuse_unusable([problem for _, problems in results for problem in problems])
    return [done[0] for done, _ in results]
