"""Read and write lhotse's cut manifests (gzipped JSON lines) without importing lhotse."""

import codecs
import gzip
import struct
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
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, EOFError, struct.error, zlib.error)
ROUNDING = 0.005  # seconds by which a supervision may pass its cut's edge


def read_manifest(path: Path, convert: Callable[[Cut, str], Iterable[T]]) -> list[T]:
    """Return all that ``convert(entry, place)`` yields for the entries of a JSON lines file."""
    found: list[T] = []
    number = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    found += convert(orjson.loads(line), f"{path}:{number}")
    except (*DAMAGE, gzip.BadGzipFile) as error:
        raise UserError(f"{path}:{number}: not the lhotse manifest expected ({error!r}).") from None
    return found


def read_cuts(path: Path) -> list[Utterance]:
    """Return an utterance for each supervision, or for each cut that has none."""
    return read_manifest(path, _utterances)


def read_recordings_and_supervisions(recordings: Path, supervisions: Path) -> list[Utterance]:
    """Return an utterance for each supervision of lhotse's pair of manifests."""
    by_id = dict(read_manifest(recordings, lambda recording, _: [(recording["id"], recording)]))

    def as_utterances(supervision: Cut, where: str) -> Iterator[Utterance]:
        if (name := supervision["recording_id"]) not in by_id:
            raise UserError(f"{where}: its recording '{name}' is not in {recordings}.")
        whole = {"supervisions": [{**supervision, "start": 0.0}], "recording": by_id[name]}
        return _utterances({"channel": 0, **supervision, **whole}, where)

    return read_manifest(supervisions, as_utterances)


def _utterances(cut: Cut, where: str) -> Iterator[Utterance]:
    _require_plain_audio(cut, where)
    supervisions = cut["supervisions"] or [{"start": 0.0, "duration": cut["duration"]}]
    recordings: dict[int, Recording] = {}
    for supervision in supervisions:
        offset, duration = float(supervision["start"]), float(supervision["duration"])
        start = round(cut["start"] + offset, 8) if offset else float(cut["start"])
        if not (start >= 0 and duration > 0 and start + duration < 1e9):
            raise UserError(f"{where}: {duration} s from {start} s on is no part of a recording.")
        # A supervision that passes its cut's edge may be in the next cut too. Its own id shows it.
        is_within = offset > -ROUNDING and offset + duration < cut["duration"] + ROUNDING
        name = cut["id"] if is_within and len(supervisions) == 1 else supervision["id"]
        if name.split() != [name]:
            raise UserError(f"{where}: the id '{name}' has a space, which Kaldi's files forbid.")
        source, channel = _source_and_channel(cut, supervision, where)
        if source not in recordings:
            recordings[source] = _recording(cut, source)
        custom = {**(cut.get("custom") or {}), **(supervision.get("custom") or {})}
        text, gender = supervision.get("text"), supervision.get("gender")
        yield Utterance(
            id=name,
            recording=recordings[source],
            speaker="_".join(str(supervision.get("speaker") or name).split()) or name,
            text=None if text is None else to_nfc(text),
            start=start,
            duration=duration,
            channel=channel,
            gender=None if gender is None else str(gender),
            conditions={k: str(v) for k, v in custom.items() if not isinstance(v, dict | list)},
        )


def _require_plain_audio(cut: Cut, where: str) -> None:
    recording = cut.get("recording", {})
    kinds = {source["type"] for source in recording.get("sources", ())}
    if not kinds or not kinds <= {"file", "command"} or recording.get("transforms"):
        raise UserError(
            f"{where}: the cut's audio is missing, mixed, transformed or not in a file. "
            "Write it out first, with lhotse's CutSet.save_audios."
        )


def _source_and_channel(cut: Cut, supervision: Cut, where: str) -> tuple[int, int | None]:
    """Return which of the recording's sources holds a supervision, and which channel of that.

    The channel is None for all of the source's, among which --channel then chooses.
    """
    own: Any = supervision.get("channel", cut["channel"])
    sources = cut["recording"]["sources"]
    if own == 0 and sources[0]["channels"][0] == 0:  # as in nearly every cut
        return 0, 0
    of_cut, wanted = ([c] if isinstance(c, int) else c for c in (cut["channel"], own))
    if wanted[1:]:
        wanted = [channel for channel in wanted if channel in of_cut]
    held = [source["channels"] for source in sources]
    for number, channels in enumerate(held):
        if len(wanted) == 1 and wanted[0] in channels:
            return number, channels.index(wanted[0])
        if wanted[1:] and sorted(wanted) == sorted(channels):
            return number, None
    if held == [[0]] and wanted == of_cut and "type" in cut:
        return 0, 0  # Earlier releases kept the channel that a segments file gave to mono audio.
    raise UserError(
        f"{where}: the speech is on the channels {wanted}, and the recording's sources hold "
        f"{', '.join(map(str, held))}. Give the supervision one of those, or all of one source."
    )


def _recording(cut: Cut, number: int) -> Recording:
    """Return one of the sources of a cut's recording, as a recording of its own."""
    recording = cut["recording"]
    source = recording["sources"][number]
    name, place = "_".join(recording["id"].split()), source["source"]
    if not isinstance(place, str) or not name:
        raise TypeError("a recording needs an id and a source")
    if recording["sources"][1:]:
        name += f"-{source['channels'][0]}"
    if source["type"] == "file":
        found = Recording(name, "file", place)
    elif audio := (cut.get("custom") or {}).get(AUDIO):
        found = from_description(name, audio)
    else:
        found = migrated(name, place)
    found.rate, found.num_samples = int(recording["sampling_rate"]), int(recording["num_samples"])
    if found.rate <= 0 or found.num_samples < 0:
        raise ValueError("a recording needs a sampling rate and a number of samples")
    found.num_channels = len(source["channels"])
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
    channel = channels if utterance.channel is None else utterance.channel
    channel = channel if channels[1:] else 0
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
