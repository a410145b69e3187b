"""Everything that is wrong or doubtful in a corpus's audio and transcripts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from icefall_ext.corpora.loading import FULL_SCALE, load_samples, probe_all
from icefall_ext.corpora.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor

CLIPPED_SHARE = 0.01
SHORTEST = 0.05  # seconds; about three frames
BATCH = 256


def check_audio(
    utterances: Sequence[Utterance], channel: str, rate: int, executor: Executor
) -> tuple[list[str], list[str]]:
    """The problems, and the doubts that do not stop training."""
    problems = probe_all(utterances)
    readable = [(u, u.recording.rate) for u in utterances if u.recording and u.recording.rate]
    if readable and not rate:
        usual = Counter(own for _, own in readable).most_common(1)[0][0]
        problems += [
            f"{u.id}: is at {own} Hz, and most are at {usual} Hz. Give --rate {usual} to convert"
            for u, own in readable
            if own != usual
        ]

    def listen(batch: Sequence[tuple[Utterance, int]]) -> tuple[list[str], list[str]]:
        faults, doubts = [], []
        for utterance, own in batch:
            try:
                samples = load_samples(utterance, channel)
            except UserError as error:
                faults.append(f"{utterance.id}: {error}")
                continue
            if len(samples) < SHORTEST * own:
                doubts.append(f"{utterance.id}: lasts only {len(samples) / own:.3f} s")
            elif not samples.any():
                doubts.append(f"{utterance.id}: is digital silence")
            elif np.mean(np.abs(samples) > 0.999 * FULL_SCALE) > CLIPPED_SHARE:
                doubts.append(f"{utterance.id}: is clipped")
        return faults, doubts

    batches = [readable[first : first + BATCH] for first in range(0, len(readable), BATCH)]
    found = list(executor.map(listen, batches, "listening"))
    return problems + [p for faults, _ in found for p in faults], [
        d for _, some in found for d in some
    ]


def check_transcripts(utterances: Sequence[Utterance]) -> tuple[list[str], list[str]]:
    repeated = Counter(utterance.id for utterance in utterances)
    problems = [
        f"{name}: {count} utterances have this id" for name, count in repeated.items() if count > 1
    ]
    problems += [f"{u.id}: has no transcript" for u in utterances if not u.words]
    spellings: dict[str, set[str]] = {}
    for word in {word for utterance in utterances for word in utterance.words}:
        spellings.setdefault(word.casefold().strip(".,;!?"), set()).add(word)
    alike = sorted(" and ".join(sorted(words)) for words in spellings.values() if len(words) > 1)
    return problems, [f"{words} count as different words" for words in alike]
