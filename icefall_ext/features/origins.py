"""Tie each utterance's stored features to its audio, and to the values that were computed.

A line of ``feats.origins`` holds an utterance's id and the digest of its matrix. If we computed
the features, the digest of the audio's files follows, then the segment's start and end and the
recording's length in seconds, the channel, and the description of the audio as JSON.
"""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import orjson
import xxhash

from icefall_ext.data.loading import files_read
from icefall_ext.data.sources import describe, from_description
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.fingerprints import MISSING, fingerprint

_SAME_TIME = 1e-5  # seconds; manifests round their times
_ABSENT = "-"


def matrix_digest(matrix: np.ndarray) -> str:
    return xxhash.xxh3_64_hexdigest(np.ascontiguousarray(matrix).data if matrix.size else b"")


def audio_origins(utterances: Sequence[Utterance]) -> dict[str, str]:
    """Return the part of each probed utterance's line that describes its audio."""
    origins, of_file = {}, cache(fingerprint)
    for u in utterances:
        length = u.audio.num_samples / u.audio.rate
        segment = f"{u.start:.6f} {_end(u, length):.6f} {length:.6f} {u.channel or 0}"
        origins[u.id] = f"{_files_digest(u, of_file)} {segment} {_described(u.audio)}"
    return origins


def require_same_audio(
    data: Path, utterances: Sequence[Utterance], origins: dict[str, str]
) -> None:
    """Refuse features of other audio than the utterances have now. Absent audio is no mismatch."""
    changed, of_file = [], cache(fingerprint)
    for u in utterances:
        if u.recording is None or not (fields := origins.get(u.id, "").split(" ", 6)[1:]):
            continue
        try:
            files, start, end, length, channel, audio = fields
            moved = abs(u.start - float(start)) + abs(_end(u, float(length)) - float(end))
            now = _described(u.recording)
            # Another release may have spelled the same description differently.
            is_same = now == audio or now == _described(from_description("", orjson.loads(audio)))
        except (ValueError, LookupError, TypeError):
            damage = f"the origins of the features in {data} are damaged"
            raise UserError(f"{damage}. Compute the features again.") from None
        if not is_same:
            changed.append(f"{u.id} has other audio now")
        elif moved > _SAME_TIME or channel != str(u.channel or 0):
            changed.append(f"{u.id} is another segment or channel now")
        elif files != _ABSENT and _files_digest(u, of_file) not in (files, _ABSENT):
            changed.append(f"{u.id}: one of its files has changed ({u.recording.source})")
    remedy = "Compute them again, with steps/make_feats.sh or its like"
    refuse(changed, f"the features of {data} are older than its audio. {remedy}:")


def _end(utterance: Utterance, length: float) -> float:
    duration = utterance.duration
    return length if duration is None else min(utterance.start + duration, length)


def _described(recording: Recording) -> str:
    return orjson.dumps(describe(recording, with_stored=False)).decode()


def _files_digest(utterance: Utterance, of_file: Callable[[str], str]) -> str:
    marks = list(map(of_file, files_read(utterance.audio)))
    if not marks or MISSING in marks:
        return _ABSENT
    return xxhash.xxh3_64_hexdigest(" ".join(marks).encode())
