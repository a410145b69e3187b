"""Lhotse cut manifests (JSON lines, gzipped), read and written directly."""

import codecs
import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import orjson

from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import composed

Cut = dict[str, Any]
T = TypeVar("T")


def _entries(path: Path, convert: Callable[[Cut, str], Iterable[T]]) -> list[T]:
    found: list[T] = []
    number = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if line := line.removeprefix(codecs.BOM_UTF8).strip():
                    found += convert(orjson.loads(line), f"{path}:{number}")
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        EOFError,
        zlib.error,
        gzip.BadGzipFile,
    ) as error:
        raise UserError(f"{path}:{number}: not the lhotse manifest expected ({error!r}).") from None
    return found


def read_cuts(path: Path) -> list[Utterance]:
    """One utterance per supervision, or per cut where it has none."""
    return _entries(path, _utterances)


def read_recordings_and_supervisions(recordings: Path, supervisions: Path) -> list[Utterance]:
    by_id = dict(_entries(recordings, lambda recording, _: [(recording["id"], recording)]))

    def as_utterances(supervision: Cut, where: str) -> Iterator[Utterance]:
        recording = by_id[supervision["recording_id"]]
        cut = {"channel": 0, **supervision, "supervisions": [supervision], "recording": recording}
        return _utterances(cut, where)

    return _entries(supervisions, as_utterances)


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
            text=text and composed(text),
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
    return Recording(
        recording["id"],
        sources[0]["type"],
        sources[0]["source"],
        recording["sampling_rate"],
        recording["num_samples"],
        len(sources[0]["channels"]),
    )


def as_cut(utterance: Utterance) -> Cut:
    """The recording must have been probed."""
    recording = utterance.recording
    assert recording is not None and recording.rate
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
            "sources": [{"type": recording.kind, "channels": channels, "source": recording.source}],
            "sampling_rate": recording.rate,
            "num_samples": recording.num_samples,
            "duration": length,
            "channel_ids": channels,
        },
        "custom": utterance.conditions,
        "type": "MultiCut" if isinstance(channel, list) else "MonoCut",
    }


def write_cuts(path: Path, cuts: Iterable[Cut]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        for cut in cuts:
            stream.write(orjson.dumps(cut, option=orjson.OPT_APPEND_NEWLINE))
