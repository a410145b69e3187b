"""Audio that only lhotse can compute: transformed recordings, several sources, and mixed cuts.

Such a recording holds a cut without labels, as lhotse stores it. lhotse is imported only for the
samples, so steps that read features start as quickly as ever.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import orjson

from icefall_ext.data.manifests import Entry
from icefall_ext.data.utterance import Recording
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.fingerprints import stamp

if TYPE_CHECKING:
    import numpy as np

_OF_AUDIO = ("id", "start", "duration", "channel", "recording", "transforms")
_OF_PADDING = ("sampling_rate", "feat_value", "num_samples")


def leaves(cut: Entry, offset: float = 0.0) -> Iterator[tuple[float, Entry]]:
    """Yield the audible cuts that a cut is mixed from, each with its offset in seconds."""
    if "tracks" not in cut:
        yield offset, cut
        return
    for track in [track for track in cut["tracks"] if not track.get("mute")] or cut["tracks"]:
        yield from leaves(track["cut"], offset + track.get("offset", 0.0))


def without_labels(cut: Entry) -> Entry:
    """Return a copy with only what decides the samples: no supervisions, features or fields."""
    bare = {key: cut[key] for key in (*_OF_AUDIO, *_OF_PADDING, "type") if key in cut}
    if "tracks" in cut:
        tracks = list(cut["tracks"])
        if reference := cut.get("snr_reference"):
            tracks.append(reference | {"is_snr_reference": True, "mute": True})
        bare["tracks"] = [track | {"cut": without_labels(track["cut"])} for track in tracks]
    return bare


def sources_in(value: Any) -> Iterator[Entry]:
    """Yield the audio sources anywhere in a cut, those of impulse responses too."""
    if isinstance(value, dict):
        if "source" in value and "channels" in value:
            yield value
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from sources_in(inner)


def as_recording(name: str, cut: Entry) -> Recording:
    """Return the recording whose samples are those of a cut without labels."""
    parts = list(leaves(cut))
    recorded = [part for _, part in parts if "recording" in part]
    rate = int(recorded[0]["recording"]["sampling_rate"])
    seconds = round(max(offset + part["duration"] for offset, part in parts), 8)
    if not (rate > 0 and 0 <= seconds < 1e9):
        raise ValueError("a recording needs a sampling rate and a duration")
    count = max(len(c) if isinstance(c := part["channel"], list) else 1 for part in recorded)
    source = str(next(sources_in(cut))["source"])
    num_samples = int(round(seconds * rate, 8) + 0.5)  # lhotse rounds halves up
    return Recording(name, "lhotse", source, rate, num_samples, count, cut=cut)


def is_mixed(recording: Recording) -> bool:
    return "tracks" in (recording.cut or ())


def load_span(recording: Recording, span: range) -> "np.ndarray":
    """Return lhotse's samples as (samples, channels), with full scale at 1.

    A mixed cut is computed whole, as its gains depend on all of its tracks' samples.
    """
    assert recording.cut is not None
    require_lhotse()
    try:
        if not is_mixed(recording):
            times = {"start": span.start / recording.rate, "duration": len(span) / recording.rate}
            return _load(orjson.dumps(recording.cut | times))
        stamps = (stamp(source["source"]) for source in sources_in(recording.cut))
        return _load_kept(orjson.dumps(recording.cut), *stamps)[span.start : span.stop]
    except Exception as error:  # lhotse's backends raise all kinds.
        reason = " ".join(str(error).partition("[extra info]")[0].split())[:300]
        raise UserError(f"lhotse cannot load {recording.source}: {reason or repr(error)}") from None


@cache
def require_lhotse() -> None:
    from icefall_ext.pipeline.extras import require_extra

    require_extra("lhotse", "this corpus", "lhotse")


def _load(cut: bytes) -> "np.ndarray":
    from lhotse.cut.set import deserialize_cut

    samples: np.ndarray = deserialize_cut(orjson.loads(cut)).load_audio()
    return samples.T.astype("float32", copy=False)


@lru_cache(maxsize=4)
def _load_kept(cut: bytes, *stamps: str) -> "np.ndarray":
    """Keep a mixed cut for its further supervisions, while its files stay the same."""
    return _load(cut)
