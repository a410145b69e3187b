"""A data directory's audio, written out as it is heard."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from icefall_ext.audio.wav import float_wav
from icefall_ext.corpora.loading import FULL_SCALE, load_samples
from icefall_ext.corpora.utterance import Recording, Utterance, file_name
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor

FOLDER = "wav"


def write_stimuli(
    utterances: Sequence[Utterance], channel: str, out: Path, dest: Path, executor: Executor
) -> list[Utterance]:
    """A file for each in ``out``, which will move to ``dest``. Returns them as they are there."""

    def write(utterance: Utterance) -> tuple[Utterance, float] | str:
        try:
            samples = load_samples(utterance, channel) / FULL_SCALE
        except UserError as error:
            return f"{utterance.id}: {error}"
        assert utterance.recording is not None
        file, rate = f"{FOLDER}/{file_name(utterance.id)}.wav", utterance.recording.rate
        (out / file).write_bytes(float_wav(samples, rate))
        recording = Recording(utterance.id, "file", str(dest / file), rate, len(samples))
        whole = replace(utterance, recording=recording, start=0.0, duration=None, channel=None)
        return whole, float(np.abs(samples).max())

    (out / FOLDER).mkdir()
    results = list(executor.map(write, utterances, "writing"))
    problems = [result for result in results if isinstance(result, str)]
    refuse(problems, f"the audio of {len(problems)} utterances is unusable:")
    written = [result for result in results if not isinstance(result, str)]
    if loud := [peak for _, peak in written if peak > 1]:
        console.warn(
            f"{len(loud)} files pass full scale, by up to {20 * np.log10(max(loud)):.1f} dB. "
            "They are not clipped, but a player will clip them unless it lowers the level."
        )
    return [utterance for utterance, _ in written]
