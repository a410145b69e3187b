"""A data directory's audio, written out as it is heard."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from icefall_ext.audio.wav import float_wav
from icefall_ext.data.loading import FULL_SCALE, anchor_paths, load_samples
from icefall_ext.data.utterance import Recording, Utterance, file_name
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor

FOLDER = "wav"


class WavFolder:
    """A file for each utterance in ``out``, which will move to ``dest``."""

    def __init__(
        self, out: Path, dest: Path, encode: Callable[[np.ndarray, int], bytes] = float_wav
    ) -> None:
        self._out, self._dest, self._encode = out.resolve(), dest.resolve(), encode
        (out / FOLDER).mkdir()

    def add(self, utterance: Utterance, samples: np.ndarray, rate: int) -> Utterance:
        """The utterance with these samples as its audio. Full scale is 1."""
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
    """Returns them as they are in the folder."""

    def write(utterance: Utterance) -> tuple[Utterance, float] | str:
        try:
            samples = load_samples(utterance, channel) / FULL_SCALE
        except UserError as error:
            return f"{utterance.id}: {error}"
        return folder.add(utterance, samples, utterance.audio.rate), float(np.abs(samples).max())

    if not executor.is_local:
        anchor_paths(utterances)
    results = list(executor.map(write, utterances, "writing"))
    problems = [result for result in results if isinstance(result, str)]
    refuse(problems, f"the audio of {len(problems)} utterances is unusable:")
    written = [result for result in results if not isinstance(result, str)]
    warn_if_loud(
        (peak for _, peak in written),
        "They are not clipped, but a player will clip them unless it lowers the level.",
    )
    return [utterance for utterance, _ in written]
