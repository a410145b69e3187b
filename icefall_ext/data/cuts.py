"""Read and write lhotse's cut manifests (gzipped JSON lines) without importing lhotse."""

import codecs
import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import orjson

from icefall_ext.data.migration import migrated
from icefall_ext.data.sources import describe, from_description, shell_command
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import to_nfc

Cut = dict[str, Any]
T = TypeVar("T")
AUDIO = "icefall_ext_audio"  # the custom field that describes a headerless file or a mixture
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, EOFError, zlib.error)


def read_manifest(path: Path, convert: Callable[[Cut, str], Iterable[T]]) -> list[T]:
    """Return all that ``convert(entry, place)`` yields for the entries of a JSON lines file."""
    found: list[T] = []
    number = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    found += convert(orjson.loads(line), f"{path}:{number}")
    except (*_DAMAGE, gzip.BadGzipFile) as error:
        raise UserError(f"{path}:{number}: not the lhotse manifest expected ({error!r}).") from None
    return found


def read_cuts(path: Path) -> list[Utterance]:
    """Return an utterance for each supervision, or for each cut that has none."""
    return read_manifest(path, _utterances)


def read_recordings_and_supervisions(recordings: Path, supervisions: Path) -> list[Utterance]:
    """Return an utterance for each supervision of lhotse's pair of manifests."""
    by_id = dict(read_manifest(recordings, lambda recording, _: [(recording["id"], recording)]))

    def as_utterances(supervision: Cut, where: str) -> Iterator[Utterance]:
        recording = by_id[supervision["recording_id"]]
        cut = {"channel": 0, **supervision, "supervisions": [supervision], "recording": recording}
        return _utterances(cut, where)

    return read_manifest(supervisions, as_utterances)


def _utterances(cut: Cut, where: str) -> Iterator[Utterance]:
    recording = _recording(cut, where)
    supervisions = cut["supervisions"] or [{"start": 0.0, "duration": cut["duration"]}]
    alone = len(supervisions) == 1
    for supervision in supervisions:
        name = cut["id"] if alone else supervision["id"]
        if len(name.split()) != 1:
            raise UserError(f"{where}: the id '{name}' has a space, which Kaldi's files forbid.")
        custom = {**cut.get("custom", {}), **supervision.get("custom", {})}
        text = supervision.get("text")
        yield Utterance(
            id=name,
            recording=recording,
            speaker="_".join(str(supervision.get("speaker") or name).split()),
            text=text and to_nfc(text),
            start=cut["start"] + (0.0 if alone else supervision["start"]),
            duration=cut["duration"] if alone else supervision["duration"],
            channel=cut["channel"] if isinstance(cut["channel"], int) else None,
            gender=supervision.get("gender"),
            conditions={k: str(v) for k, v in custom.items() if not isinstance(v, dict | list)},
        )


def _recording(cut: Cut, where: str) -> Recording:
    recording = cut.get("recording", {})
    sources = recording.get("sources", ())
    plain = len(sources) == 1 and sources[0]["type"] in ("file", "command")
    if not plain or recording.get("transforms"):
        raise UserError(
            f"{where}: the cut's audio is missing, mixed, transformed or not in one file. "
            "Write it out first, with lhotse's CutSet.save_audios."
        )
    name, source = recording["id"], sources[0]["source"]
    if sources[0]["type"] == "file":
        found = Recording(name, "file", source)
    elif audio := cut.get("custom", {}).get(AUDIO):
        found = from_description(name, audio)
    else:
        found = migrated(name, source)
    found.rate, found.num_samples = recording["sampling_rate"], recording["num_samples"]
    found.num_channels = len(sources[0]["channels"])
    return found


def as_cut(utterance: Utterance) -> Cut:
    """Return an utterance as lhotse stores a cut. Its recording must have been probed."""
    recording = utterance.audio
    kind, source = recording.kind, recording.source
    custom: dict[str, Any] = dict(utterance.conditions)
    if recording.mixture or recording.byte_order:
        kind, source, custom[AUDIO] = "command", shell_command(recording), describe(recording)
    length = recording.num_samples / recording.rate
    duration = min(utterance.seconds, length - utterance.start)
    channels = list(range(recording.num_channels))
    channel = channels if utterance.channel is None and channels[1:] else utterance.channel or 0
    supervision = {
        "id": utterance.id,
        "recording_id": recording.id,
        "start": 0.0,
        "duration": duration,
        "channel": channel,
        "text": utterance.text,
        "speaker": utterance.speaker,
        "gender": utterance.gender,
    }
    return {
        "id": utterance.id,
        "start": utterance.start,
        "duration": duration,
        "channel": channel,
        "supervisions": [{key: value for key, value in supervision.items() if value is not None}],
        "recording": {
            "id": recording.id,
            "sources": [{"type": kind, "channels": channels, "source": source}],
            "sampling_rate": recording.rate,
            "num_samples": recording.num_samples,
            "duration": length,
            "channel_ids": channels,
        },
        "custom": custom,
        "type": "MultiCut" if isinstance(channel, list) else "MonoCut",
    }


def write_cuts(path: Path, cuts: Iterable[Cut]) -> None:
    """Write gzipped JSON lines. Equal entries give equal bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        for cut in cuts:
            stream.write(orjson.dumps(cut, option=orjson.OPT_APPEND_NEWLINE))
