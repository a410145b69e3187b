"""Everything that is wrong or doubtful in a corpus's audio and transcripts."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from icefall_ext.data import loading
from icefall_ext.data.loading import FULL_SCALE, attempt_each, load_samples, probe_all
from icefall_ext.data.selection import evenly
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.executor import Executor

CLIPPED_SHARE = 0.01
SHORTEST = 0.05  # seconds; about three frames
BATCH = 256
MOST_MP3S = 200  # that are decoded. Decoding all would take as long as computing their features.


def check_utterances(
    utterances: Sequence[Utterance], channel: str, rate: int, executor: Executor
) -> tuple[list[str], list[str]]:
    """Return the problems in the audio and transcripts, and the doubts that do not stop a run."""
    # Probing an MP3 walks through its frames, which finds a damaged file without decoding it.
    walked = [
        u for u in utterances if (r := u.recording) and not r.rate and r.source[-4:] == ".mp3"
    ]
    unusable, doubtful = probe_all(utterances), list[str]()
    readable = [u for u in utterances if u.recording and u.recording.rate]
    if readable and not rate:
        usual = Counter(u.audio.rate for u in readable).most_common(1)[0][0]
        unusable += [
            f"{u.id}: is at {own} Hz, and most are at {usual} Hz. Give --rate {usual} to convert"
            for u in readable
            if (own := u.audio.rate) != usual
        ]
    spared = set(map(id, walked)) - set(map(id, evenly(walked, MOST_MP3S)))
    undecoded = [u for u in readable if id(u) in spared]
    unusable += attempt_each(partial(_check_layout, channel), undecoded)[1]
    readable = [u for u in readable if id(u) not in spared]
    batches = [readable[first : first + BATCH] for first in range(0, len(readable), BATCH)]
    check_batch = partial(attempt_each, partial(_doubt, channel))
    for found, faults in executor.map(check_batch, batches, "checking"):
        unusable += faults
        doubtful += filter(None, found)
    problems, doubts = _check_transcripts(utterances)
    return unusable + problems, doubtful + doubts


def _check_layout(channel: str, utterance: Utterance) -> None:
    loading.sample_span(utterance)
    audio = utterance.audio
    choice = loading.chosen_channel(utterance, channel)
    loading.require_channel(audio.num_channels, choice, audio.source)


def _doubt(channel: str, utterance: Utterance) -> str:
    """Read an utterance's samples, and return what is doubtful about them, or else ''."""
    samples, rate = load_samples(utterance, channel), utterance.audio.rate
    if len(samples) < SHORTEST * rate:
        return f"{utterance.id}: lasts only {len(samples) / rate:.3f} s"
    if not samples.any():
        return f"{utterance.id}: is digital silence"
    is_clipped = np.mean(np.abs(samples) > 0.999 * FULL_SCALE) > CLIPPED_SHARE
    return f"{utterance.id}: is clipped" if is_clipped else ""


def _check_transcripts(utterances: Sequence[Utterance]) -> tuple[list[str], list[str]]:
    repeated = Counter(utterance.id for utterance in utterances)
    problems = [
        f"{name}: {count} utterances have this id" for name, count in repeated.items() if count > 1
    ]
    problems += [f"{u.id}: has no transcript" for u in utterances if u.text is None]
    # One person under two names could end up on both sides of a split.
    problems += [
        f"the speakers {names} look like one. Spell them alike, or plainly differently"
        for names in _look_alikes(utterance.speaker for utterance in utterances)
    ]
    words = _look_alikes(word for utterance in utterances for word in utterance.words)
    doubts = [f"{names} count as different words" for names in words]
    for field in sorted({name for utterance in utterances for name in utterance.conditions}):
        values = _look_alikes(utterance.conditions.get(field, "") for utterance in utterances)
        doubts += [f"{names} count as different values of {field}" for names in values]
    return problems, doubts


def _look_alikes(names: Iterable[str]) -> list[str]:
    """Return the groups of names that differ only in case, width or outer punctuation."""
    spellings = defaultdict(list)
    for name in sorted(set(names)):
        spellings[unicodedata.normalize("NFKC", name).casefold().strip(".,;!?")].append(name)
    return [" and ".join(alike) for alike in spellings.values() if alike[1:]]
