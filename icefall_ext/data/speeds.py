"""Speed perturbation (Ko et al. 2015) makes copies of utterances that sound like other speakers."""

from dataclasses import replace

from icefall_ext.audio.filters import resampled
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.data.speech_times import copy_number, format_spans, parse_spans
from icefall_ext.data.stimuli import WavFolder
from icefall_ext.data.utterance import Utterance

SPEED = "speed"  # the condition that only such a copy has


def at_speed(utterance: Utterance, speed: float, channel: str, folder: WavFolder) -> Utterance:
    """Write a copy of an utterance at ``speed`` times its speed, and return it."""
    if speed == 1:
        return utterance
    samples = load_samples(utterance, channel) / FULL_SCALE
    rate, total = utterance.audio.rate, speed * copy_number(utterance, SPEED, 1)
    conditions = {"source_id": utterance.id, **utterance.conditions, SPEED: f"{total:g}"}
    if "speech" in conditions:
        spans = parse_spans(conditions["speech"], rate, len(samples))
        conditions["speech"] = format_spans(spans, round(rate * speed))
    if onset := copy_number(utterance, "onset", 0):
        conditions["onset"] = f"{onset / speed:.5f}"
    copy = replace(utterance, id=f"{utterance.id}-sp{speed:g}", conditions=conditions)
    changed = resampled(samples, round(rate * speed), rate)
    if abs(samples).max() > 1:  # Clipping a loud mixture would change its SNR.
        changed /= abs(changed).max()
    return folder.add(copy, changed.clip(-1, 1), rate)
