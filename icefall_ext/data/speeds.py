"""Speed perturbation (Ko et al. 2015) makes copies of utterances that sound like other speakers."""

from dataclasses import replace

from icefall_ext.audio.filters import resampled
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.data.stimuli import WavFolder
from icefall_ext.data.utterance import Utterance

SPEED = "speed"  # the condition that only such a copy has


def at_speed(utterance: Utterance, speed: float, channel: str, folder: WavFolder) -> Utterance:
    """Write a copy of an utterance at ``speed`` times its speed, and return it."""
    if speed == 1:
        return utterance
    samples = load_samples(utterance, channel) / FULL_SCALE
    rate = utterance.audio.rate
    conditions = {"source_id": utterance.id, **utterance.conditions, SPEED: f"{speed:g}"}
    conditions.pop("speech", None)  # its times no longer hold
    copy = replace(utterance, id=f"{utterance.id}-sp{speed:g}", conditions=conditions)
    return folder.add(copy, resampled(samples, round(rate * speed), rate).clip(-1, 1), rate)
