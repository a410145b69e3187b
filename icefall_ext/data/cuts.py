"""Convert between utterances and lhotse's cuts, without importing lhotse."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from icefall_ext.data.lhotse_audio import as_recording, is_mixed, leaves, without_labels
from icefall_ext.data.manifests import converted, entries
from icefall_ext.data.migration import migrated
from icefall_ext.data.sources import archive_entry, describe, from_description, shell_command
from icefall_ext.data.utterance import Mixture, Recording, Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import to_nfc

Cut = dict[str, Any]
Placed = Iterable[tuple[str, Cut]]  # a manifest's entries, each with its place for messages
AUDIO = "icefall_ext_audio"  # the custom field that describes a headerless file or a mixture
SPELLING = "icefall_ext_spelling"  # a supervision's custom field for its text as it was written
ROUNDING = 0.005  # seconds by which a supervision may pass its cut's edge
_BEYOND_LIBSNDFILE = (".mp4", ".m4a", ".m4b", ".webm", ".wma", ".aac")


class _Found(NamedTuple):
    utterance: Utterance
    cut: str  # the ids of its cut and its supervision
    supervision: str
    is_within: bool  # whether the supervision lies within the cut


def read_cuts(path: Path) -> list[Utterance]:
    return from_cuts(entries(path))


def from_cuts(cuts: Placed) -> list[Utterance]:
    """Return an utterance for each supervision, or for each cut that has none.

    A supervision that passes its cut's edge is in a neighbouring cut too, and is taken once.
    """
    found = converted(cuts, _utterances)
    whole, seen, kept = {one.supervision for one in found if one.is_within}, set(), []
    for one in found:
        key = one.supervision, one.utterance.audio.id
        if one.is_within or not (one.supervision in whole or key in seen):
            kept.append(one)
            seen.add(key)
    # Cuts that overlap, or that mix the same speech differently, share their supervisions' ids.
    counts, distinct = Counter(one.utterance.id for one in kept), []
    firsts: dict[str, Utterance] = {}
    for utterance, cut, _, _ in kept:
        first = firsts.setdefault(utterance.id, utterance)
        if counts[utterance.id] == 1 or first is utterance or utterance.id == cut:
            distinct.append(utterance)
        elif first != utterance:
            distinct.append(replace(utterance, id="_".join([utterance.id, *cut.split()])))
    return distinct


def from_supervisions(recordings: Placed, supervisions: Placed) -> list[Utterance]:
    """Return an utterance for each supervision of lhotse's pair of manifests."""
    by_id = dict(converted(recordings, lambda recording, _: [(recording["id"], recording)]))

    def as_utterances(supervision: Cut, where: str) -> Iterator[Utterance]:
        if (name := supervision["recording_id"]) not in by_id:
            raise UserError(f"{where}: its recording '{name}' is in no manifest of recordings.")
        whole = {"supervisions": [{**supervision, "start": 0.0}], "recording": by_id[name]}
        return (one.utterance for one in _utterances({"channel": 0, **supervision, **whole}, where))

    return converted(supervisions, as_utterances)


def _utterances(cut: Cut, where: str) -> Iterator[_Found]:
    parts = list(leaves(cut))
    if {"recording" in part for _, part in parts if "feat_value" not in part} != {True}:
        raise UserError(f"{where}: the cut has no audio. Give cuts that have their recordings.")
    mixed = _mixed_recording(cut, parts[0][1]) if "tracks" in cut else None
    length = mixed.num_samples / mixed.rate if mixed else cut["duration"]
    labels = [(at, part, one) for at, part in parts for one in part.get("supervisions", ())]
    labels = labels or [(0.0, cut, {"id": cut["id"], "start": 0.0, "duration": length})]
    recordings: dict[object, Recording] = {}
    for at, part, supervision in labels:
        offset, duration = at + float(supervision["start"]), float(supervision["duration"])
        is_within = offset > -ROUNDING and offset + duration < length + ROUNDING
        name = cut["id"] if is_within and len(labels) == 1 else supervision["id"]
        if mixed:
            recording, channel, start = mixed, None, max(round(offset, 8), 0.0)
            duration = duration if is_within else round(min(offset + duration, length) - start, 8)
        else:
            recording, channel = _audio(cut, supervision, recordings, where)
            start = round(cut["start"] + offset, 8) if offset else float(cut["start"])
        if not (start >= 0 and duration > 0 and start + duration < 1e9):
            raise UserError(f"{where}: {duration} s from {start} s on is no part of a recording.")
        if name.split() != [name]:
            raise UserError(f"{where}: the id '{name}' has a space, which Kaldi's files forbid.")
        custom = {**(part.get("custom") or {}), **(supervision.get("custom") or {})}
        text, gender = supervision.get("text"), supervision.get("gender")
        utterance = Utterance(
            id=name,
            recording=recording,
            speaker="_".join(str(supervision.get("speaker") or name).split()) or name,
            text=None if text is None else to_nfc(text),
            start=start,
            duration=duration,
            channel=channel,
            gender=str(gender) if gender else None,
            spelling=custom.pop(SPELLING, None),
            conditions={k: str(v) for k, v in custom.items() if not isinstance(v, dict | list)},
        )
        yield _Found(utterance, cut["id"], supervision["id"], is_within)


def _mixed_recording(cut: Cut, first: Cut) -> Recording:
    """Return our own mixture if the cut is still as we wrote it, and else lhotse's audio."""
    name, audio = "_".join(cut["id"].split()), (first.get("custom") or {}).get(AUDIO)
    ours = from_description(name, audio) if audio else None
    if ours and ours.mixture and ours.mixture.is_sum and _is_as_written(cut, ours.mixture):
        return ours
    return as_recording(name, without_labels(cut) | {"id": "mixed", "type": "MixedCut"})


def _is_as_written(cut: Cut, mixture: Mixture) -> bool:
    """Tell whether a mixed cut has just the tracks of ``_as_mixed_cut``, which is slower."""
    settings, source, rate = mixture.settings, mixture.source, mixture.settings.rate
    if source.kind != "file" or _is_derived(source):
        return _as_mixed_cut(cut["id"], mixture) == without_labels(cut)
    start = settings.noise_span[0] + settings.noise_start
    wanted = [
        (
            settings.onset,
            settings.first,
            settings.size,
            source.source,
            _scaled(settings.speech_gain),
        ),
        (0, start, settings.length, mixture.noise, _scaled(settings.gain)),
    ]
    found = [
        (
            round(track["offset"] * rate),
            round(part["start"] * rate),
            round(part["duration"] * rate),
            part["recording"]["sources"][0]["source"],
            part["recording"].get("transforms") or [],
        )
        if "recording" in (part := track["cut"]) and not track.keys() & {"snr", "mute"}
        else None
        for track in cut["tracks"]
    ]
    return found == wanted and not cut.get("transforms")


def _scaled(gain: float) -> list[Cut]:
    return [{"name": "Volume", "kwargs": {"factor": gain}}] if gain != 1 else []


def _amplified(cut: Cut, gain: float) -> Cut:
    recording = cut["recording"]
    transforms = (recording.get("transforms") or []) + _scaled(gain)
    return cut | {"recording": recording | {"transforms": transforms}} if transforms else cut


def _audio(
    cut: Cut, supervision: Cut, known: dict[object, Recording], where: str
) -> tuple[Recording, int | None]:
    """Return a supervision's recording and channel. ``known`` has the cut's recordings so far."""
    recording = cut["recording"]
    number, channel, wanted = _source_and_channel(cut, supervision, where)
    if number is not None and not recording.get("transforms"):
        if number not in known and _is_plain(recording["sources"][number]):
            known[number] = _recording(cut, number)
        if number in known:
            return known[number], channel
    if (key := tuple(wanted)) not in known:
        name = "_".join(recording["id"].split())
        if len(wanted) < sum(len(source["channels"]) for source in recording["sources"]):
            name += "".join(f"-{one}" for one in wanted)
        whole = {"id": name, "start": 0.0, "duration": recording["duration"]}
        known[key] = as_recording(name, whole | _on_channels(wanted) | {"recording": recording})
    return known[key], None


def _is_plain(source: Cut) -> bool:
    """Tell whether we read a source ourselves."""
    if source["type"] != "file":
        return bool(source["type"] == "command")
    path = source["source"]
    return not ("video" in source or ".tar/" in path or path.endswith(_BEYOND_LIBSNDFILE))


def _on_channels(channels: list[int]) -> Cut:
    if channels[1:]:
        return {"channel": channels, "type": "MultiCut"}
    return {"channel": channels[0], "type": "MonoCut"}


def _source_and_channel(
    cut: Cut, supervision: Cut, where: str
) -> tuple[int | None, int | None, list[int]]:
    """Return the source that holds a supervision, its channel in that, and lhotse's channels.

    The channel is None for all of the source's, among which --channel then chooses. The source is
    None for any other set of several channels.
    """
    own: Any = supervision.get("channel", cut["channel"])
    sources = cut["recording"]["sources"]
    if own == 0 and sources[0]["channels"][0] == 0:  # as in nearly every cut
        return 0, 0, [0]
    own = cut["channel"] if own == -1 else own  # lhotse's mark for merged supervisions
    of_cut, wanted = ([c] if isinstance(c, int) else c for c in (cut["channel"], own))
    if wanted[1:]:
        wanted = [channel for channel in wanted if channel in of_cut]
    held = [source["channels"] for source in sources]
    for number, channels in enumerate(held):
        if len(wanted) == 1 and wanted[0] in channels:
            return number, channels.index(wanted[0]), wanted
        if wanted[1:] and sorted(wanted) == sorted(channels):
            return number, None, wanted
    if wanted and set(wanted) <= {channel for channels in held for channel in channels}:
        return None, None, wanted
    if held == [[0]] and wanted == of_cut and "type" in cut:
        return 0, 0, [0]  # Earlier releases kept the channel that segments gave to mono audio.
    raise UserError(
        f"{where}: the speech is on the channels {wanted}, and the recording's sources hold "
        f"{', '.join(map(str, held))}. Give the supervision some of those."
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
    audio = (cut.get("custom") or {}).get(AUDIO)
    if audio and (source["type"] == "command" or audio.get("stored") == place):
        found = from_description(name, audio)
    elif source["type"] == "file":
        found = Recording(name, "file", place)
    else:
        found = migrated(name, place)
    found.rate, found.num_samples = int(recording["sampling_rate"]), int(recording["num_samples"])
    if found.rate <= 0 or found.num_samples < 0:
        raise ValueError("a recording needs a sampling rate and a number of samples")
    found.num_channels = len(source["channels"])
    return found


def as_cut(utterance: Utterance) -> Cut:
    """Return an utterance as lhotse stores a cut. Its recording must have been probed."""
    recording, mixture = utterance.audio, utterance.audio.mixture
    if mixture and mixture.is_sum:
        cut = _as_mixed_cut(utterance.id, mixture)
    elif recording.cut and is_mixed(recording):
        cut = without_labels(recording.cut) | {"id": utterance.id}
    else:
        cut = _as_data_cut(utterance)
    offset, labelled = next(pair for pair in leaves(cut) if "recording" in pair[1])
    supervision = {
        "id": utterance.id,
        "recording_id": labelled["recording"]["id"],
        "start": round(utterance.start - offset, 8) if "tracks" in cut else 0.0,
        "duration": _duration(utterance),
        "channel": labelled["channel"],
        "text": utterance.text,
        "speaker": utterance.speaker,
        "gender": utterance.gender,
        "custom": {SPELLING: utterance.spelling} if utterance.spelling else None,
    }
    labelled["supervisions"] = [{k: value for k, value in supervision.items() if value is not None}]
    labelled["custom"] = dict(utterance.conditions)
    if _is_derived(recording):
        labelled["custom"][AUDIO] = describe(recording)
    return cut


def without_audio(cut: Cut, utterance: Utterance) -> Cut:
    """Return an utterance's mixed cut as a plain one with only its labels, to take features."""
    labelled = next(part for _, part in leaves(cut) if "supervisions" in part)
    own = {"recording_id": utterance.id, "start": 0.0, "channel": 0}
    return {
        "id": utterance.id,
        "start": 0.0,
        "duration": _duration(utterance),
        "supervisions": [labelled["supervisions"][0] | own],
        "custom": utterance.conditions,
        **_on_channels([0]),
    }


def _duration(utterance: Utterance) -> float:
    recording = utterance.audio
    return min(utterance.seconds, recording.num_samples / recording.rate - utterance.start)


def _is_derived(recording: Recording) -> bool:
    """Tell whether lhotse gets something in place of the recording, which needs a description."""
    is_entry = recording.kind == "file" and archive_entry(recording.source)
    return bool(recording.mixture or recording.byte_order or is_entry)


def _as_data_cut(utterance: Utterance) -> Cut:
    """Return the cut of an utterance in one recording, without labels."""
    recording = utterance.audio
    if recording.cut:
        entry, channels = recording.cut["recording"], recording.cut["channel"]
        channels = channels if isinstance(channels, list) else [channels]
    else:
        kind, source, channels = recording.kind, recording.source, [*range(recording.num_channels)]
        if recording.mixture and recording.mixture.stored:
            kind, source = "file", recording.mixture.stored
        elif _is_derived(recording):
            kind, source = "command", shell_command(recording)
        entry = {
            "id": recording.id,
            "sources": [{"type": kind, "channels": channels, "source": source}],
            "sampling_rate": recording.rate,
            "num_samples": recording.num_samples,
            "duration": recording.num_samples / recording.rate,
            "channel_ids": channels,
        }
    if channels[1:] and (own := utterance.channel) is not None:
        channels = channels[own : own + 1] or [own]
    times = {"id": utterance.id, "start": utterance.start, "duration": _duration(utterance)}
    return times | _on_channels(channels) | {"recording": entry}


def _as_mixed_cut(name: str, mixture: Mixture) -> Cut:
    """Return the sum of speech and scaled noise as lhotse's mixed cut, with the same samples."""
    settings, speech = mixture.settings, mixture.speech
    speech.id = speech.audio.id = f"{name}-speech"
    speech.channel = int(settings.channel) if settings.channel.isdecimal() else None
    rate, first = settings.rate, settings.noise_span[0] + settings.noise_start
    whole = Recording(f"{name}-noise", "file", mixture.noise, rate, settings.noise_length)
    piece = Utterance(whole.id, whole, "", start=first / rate, duration=settings.length / rate)
    voice = _amplified(_as_data_cut(speech), settings.speech_gain)
    noise = _amplified(_as_data_cut(piece), settings.gain)
    tracks = [
        {"cut": voice, "type": "MonoCut", "offset": settings.onset / rate},
        {"cut": noise, "type": "MonoCut", "offset": 0.0, "tag": "noise"},
    ]
    return {"id": name, "type": "MixedCut", "tracks": tracks}
