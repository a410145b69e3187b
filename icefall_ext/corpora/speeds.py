"""Copies of utterances at other speeds (Ko et al. 2015), which sound like other speakers."""

import io
from dataclasses import replace
from pathlib import Path

from icefall_ext.corpora.utterance import Recording, Utterance, file_name

SPEED = "speed"  # the condition that only such a copy has


def at_speed(
    utterance: Utterance, speed: float, channel: str, folder: Path, final: Path
) -> Utterance:
    """Its audio is written into a folder that will move to ``final``. It keeps its speaker."""
    import soundfile

    from icefall_ext.audio.filters import resampled
    from icefall_ext.corpora.loading import FULL_SCALE, load_samples

    if speed == 1:
        return utterance
    samples = load_samples(utterance, channel) / FULL_SCALE
    assert utterance.recording is not None
    rate, name = utterance.recording.rate, f"{utterance.id}-sp{speed:g}"
    samples, file = resampled(samples, round(rate * speed), rate), f"{file_name(name)}.wav"
    # Through memory, as soundfile would wait for the disk after each file.
    soundfile.write(content := io.BytesIO(), samples.clip(-1, 1), rate, "PCM_16", format="WAV")
    (folder / file).write_bytes(content.getvalue())
    conditions = {"source_id": utterance.id, **utterance.conditions, SPEED: f"{speed:g}"}
    conditions.pop("speech", None)  # its times no longer hold
    recording = Recording(name, "file", str(final / file), rate, len(samples))
    return replace(
        utterance,
        id=name,
        recording=recording,
        start=0.0,
        duration=None,
        channel=None,
        conditions=conditions,
    )
