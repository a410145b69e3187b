"""Load an utterance's samples from a file, a command, a mixture or lhotse."""

import io
import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from icefall_ext.audio.filters import MEMORY, filtered, fitted, resampled
from icefall_ext.audio.hooks import Hook
from icefall_ext.audio.mixing import mix, with_gains
from icefall_ext.audio.options import Settings
from icefall_ext.data.audio_files import files_named, opened, true_length
from icefall_ext.data.lhotse_audio import load_span, sources_in
from icefall_ext.data.sources import archive_entry
from icefall_ext.data.utterance import LONGEST_UTTERANCE, Mixture, Recording, Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.fingerprints import (
    MISSING,
    RECORDS,
    read_record,
    stamp,
    watched_files,
    watched_files_changed,
)

T = TypeVar("T")
FULL_SCALE = 32768.0
SEGMENT_OVERSHOOT = 0.5  # seconds by which a segment may pass the end, as Kaldi allows
LENGTH_TOLERANCE = 0.1  # seconds: a hook that works in blocks drops or adds a little at the end
MP3_SLACK = 0.5  # seconds: lhotse's manifests have an MP3's estimated length, and it pads to that
NOISE_BUDGET = 1 << 25  # samples kept in memory; noises beyond it are read piece by piece
_noises: dict[tuple[object, ...], np.ndarray] = {}  # by path, stamp, rate and span


def files_read(recording: Recording) -> list[str]:
    """Return the files that hold the audio. For a command, these are its words that name a file."""
    if recording.kind == "file":
        return [entry[0] if (entry := archive_entry(recording.source)) else recording.source]
    if mixture := recording.mixture:
        hook = Hook(mixture.process).files if mixture.process else []
        return [*files_read(mixture.source), *filter(None, [mixture.noise]), *hook]
    if recording.cut:
        parts = (Recording("", s["type"], s["source"]) for s in sources_in(recording.cut))
        return [path for part in parts for path in files_read(part)]
    return files_named(recording.source)


def change_sources(utterances: Iterable[Utterance], change: Callable[[str, str], str]) -> None:
    """Replace each path and command of the audio by ``change(kind, source)``, in place."""
    recordings = {id(u.recording): u.recording for u in utterances if u.recording}.values()
    for source in {id(s): s for r in recordings if r.cut for s in sources_in(r.cut)}.values():
        if source["type"] in ("file", "command"):
            source["source"] = change(source["type"], source["source"])
    for recording in recordings:
        if recording.cut:
            recording.source = next(sources_in(recording.cut))["source"]
        elif not recording.mixture:
            recording.source = change(recording.kind, recording.source)


def anchor_paths(utterances: Iterable[Utterance]) -> None:
    """Make the recordings independent of the current directory, which cluster workers lack."""
    here = os.getcwd()  # noqa: PTH109

    def anchored(kind: str, source: str) -> str:
        if kind == "file":
            return os.path.join(here, source)  # noqa: PTH118
        return f"cd {shlex.quote(here)} && {source}"

    change_sources(utterances, anchored)


def all_files_read(utterances: Iterable[Utterance]) -> Iterator[str]:
    """Yield the files that the audio depends on, also those that a stored mixture's hook read."""
    utterances = list(utterances)
    yield from (path for u in utterances if u.recording for path in files_read(u.recording))
    for record in _by_store(utterances):
        yield from watched_files(record)


def _by_store(utterances: Iterable[Utterance]) -> dict[Path, list[Recording]]:
    """Return the stored mixtures by the record of the step that wrote their files."""
    found = defaultdict(list)
    for utterance in utterances:
        recording = utterance.recording
        while recording and (mixture := recording.mixture):
            if mixture.stored:
                found[mixture.stored.rsplit("/", 2)[0]].append(recording)
            recording = mixture.source
    return {Path(folder, RECORDS, "audio.json"): own for folder, own in found.items()}


def _forget_outdated_stores(utterances: Iterable[Utterance]) -> None:
    """Have mixtures computed again if their files are gone, or older than their parts."""
    for record, recordings in _by_store(utterances).items():
        is_outdated = watched_files_changed(record, read_record(record))
        for recording in recordings:
            assert recording.mixture is not None
            if is_outdated or stamp(recording.mixture.stored) == MISSING:
                recording.mixture = recording.mixture._replace(stored="")


def starts_programs(recording: Recording) -> bool:
    """Tell whether reading a recording may start other programs."""
    if mixture := recording.mixture:
        return not mixture.stored and (bool(mixture.process) or starts_programs(mixture.source))
    return recording.kind != "file"


def probe(recording: Recording) -> None:
    """Fill in a recording's rate and length, where the data directory does not state them."""
    if recording.rate:
        return
    with opened(recording) as sound:
        recording.num_samples, recording.num_channels = (
            true_length(sound, recording),
            sound.channels,
        )
        recording.rate = sound.samplerate


def attempt_each(
    work: Callable[[Utterance], T], utterances: Iterable[Utterance]
) -> tuple[list[T], list[str]]:
    """Return the results for the utterances on which ``work`` succeeds, and the others' errors."""
    results, problems = [], []
    for utterance in utterances:
        try:
            results.append(work(utterance))
        except UserError as error:
            problems.append(f"{utterance.id}: {error}")
    return results, problems


def refuse_unusable(problems: list[str]) -> None:
    refuse(problems, f"the audio of {len(problems)} utterances is unusable:")


def probe_all(utterances: Sequence[Utterance], check: bool = False) -> list[str]:
    """Fill in every recording's rate and length, and return what went wrong.

    With ``check``, also read the samples.
    """

    def inspect(utterance: Utterance) -> None:
        probe(utterance.audio)
        if check:
            load_samples(utterance, "sum")

    _forget_outdated_stores(utterances)
    return attempt_each(inspect, utterances)[1]


def load_samples(utterance: Utterance, channel: str = "") -> np.ndarray:
    """Return mono float32 samples at the recording's rate, on the scale of 16-bit integers.

    ``channel`` is a number from 0, or ``sum``. It applies where the utterance names none.
    """
    recording = utterance.audio
    probe(recording)
    span = sample_span(utterance)
    if recording.byte_order:
        try:
            descriptor = os.open(recording.source, os.O_RDONLY)
            try:
                content = os.pread(descriptor, 2 * len(span), 2 * span.start)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise UserError(f"{recording.source}: {error.strerror}") from None
        order = ">i2" if recording.byte_order == "big" else "<i2"
        samples = np.frombuffer(content, order, len(content) // 2).astype(np.float32)
    elif mixture := recording.mixture:
        samples = mixed(mixture)[span.start : span.stop] * np.float32(FULL_SCALE)
    else:
        channels = load_span(recording, span) if recording.cut else _read_span(recording, span)
        is_plain = channels.dtype == np.int16  # Its integers are on the right scale already.
        samples = _mono(channels, chosen_channel(utterance, channel), recording.source)
        samples = samples.astype(np.float32) if is_plain else samples * np.float32(FULL_SCALE)
        if not (is_plain or np.isfinite(samples).all()):
            raise UserError(f"{recording.source}: has samples that are not finite numbers")
    if len(samples) < len(span):
        raise UserError(f"{recording.source}: shorter than its header or manifest says")
    return samples


def _read_span(recording: Recording, span: range) -> np.ndarray:
    """Return (samples, channels) of a file or a command, as int16 if they are stored so."""
    with opened(recording, is_segment=len(span) < recording.num_samples) as sound:
        if sound.samplerate != recording.rate:
            raise UserError(
                f"{recording.source} is at {sound.samplerate} Hz, "
                f"but its manifest says {recording.rate} Hz"
            )
        if span.start:
            sound.seek(min(span.start, sound.frames))
        subtype = sound.subtype
        channels: np.ndarray = sound.read(
            len(span), "int16" if subtype == "PCM_16" else "float32", always_2d=True
        )
    lacking = len(span) - len(channels)
    if subtype.startswith("MPEG") and len(channels) and 0 < lacking <= MP3_SLACK * recording.rate:
        return np.pad(channels, ((0, lacking), (0, 0)), "reflect")
    return channels


def measured(speech: np.ndarray, mixture: Mixture, noise_level: float) -> Settings:
    """Return a mixture's settings with their gains. The speech's DC offset does not count."""
    noise, start = _noise_around(mixture)
    settings = mixture.settings._replace(noise_start=start)
    settings = with_gains(speech - speech.mean(), noise, settings, noise_level)
    return settings._replace(noise_start=mixture.settings.noise_start)


def mixed(mixture: Mixture) -> np.ndarray:
    """Return a mixture's samples as float32, with full scale at 1."""
    settings = mixture.settings
    if mixture.stored:
        stored = Recording("", "file", mixture.stored, settings.rate, settings.length)
        return _read_span(stored, range(settings.length))[:, 0]
    samples = load_samples(mixture.speech, settings.channel) / np.float32(FULL_SCALE)
    if settings.source_rate:
        samples = fitted(resampled(samples, settings.source_rate, settings.rate), settings.size)
    if settings.snr is None:
        samples = filtered(samples, settings.rate, settings.filter)
    else:
        noise, start = _noise_around(mixture)
        speech, noise = mix(samples, noise, settings._replace(noise_start=start))
        samples = speech + noise
    samples = samples.astype(np.float32, copy=False)
    return _processed(samples, settings.rate, Hook(mixture.process)) if mixture.process else samples


def _processed(samples: np.ndarray, rate: int, hook: Hook) -> np.ndarray:
    """Return the hook's output, with as many samples as went in. Full scale is 1."""

    def decode(content: bytes) -> np.ndarray:
        import soundfile

        result, new_rate = soundfile.read(io.BytesIO(content), dtype="float32")
        if new_rate != rate:
            raise UserError(f"{hook} turned audio at {rate} Hz into {new_rate} Hz. Keep the rate")
        return np.asarray(result)

    result = hook(samples, rate, decode)
    if result.ndim != 1 or abs(len(result) - len(samples)) > LENGTH_TOLERANCE * rate:
        raise UserError(
            f"{hook} turned {len(samples)} samples into an array of shape {result.shape}. "
            f"It must give one channel of the same length, within {LENGTH_TOLERANCE} s"
        )
    return fitted(result, len(samples))


def _noise_around(mixture: Mixture) -> tuple[np.ndarray, int]:
    """Return at least the noise samples that a mixture needs, and where it starts in them."""
    settings = mixture.settings
    key = mixture.noise, stamp(mixture.noise), settings.rate, tuple(settings.noise_span)
    if key in _noises:
        return _noises[key], settings.noise_start
    margin = round(MEMORY * settings.rate)
    first, count = settings.noise_start - margin, settings.length + 2 * margin
    with opened(Recording("", "file", mixture.noise)) as sound:
        begin, end = settings.noise_span or (0, sound.frames)
        is_alike = (sound.samplerate, sound.channels) == (settings.rate, 1)
        if not (is_alike and begin < end <= sound.frames):
            raise UserError(f"{mixture.noise} has changed. Run steps/add_noise.sh again")
        keep = end - begin + sum(map(len, list(_noises.values()))) <= NOISE_BUDGET
        if keep or not 0 <= first <= end - begin - count:
            first, count = 0, end - begin
        sound.seek(begin + first)
        noise = sound.read(count, dtype="float32")
    if not np.isfinite(noise).all():
        raise UserError(f"{mixture.noise}: has samples that are not finite numbers")
    if keep:
        _noises[key] = noise
    return noise, settings.noise_start - first


def sample_span(utterance: Utterance) -> range:
    """Return the positions of an utterance's samples in its recording, which must be probed."""
    recording = utterance.audio
    start, end = round(utterance.start * recording.rate), recording.num_samples
    if utterance.duration is not None:
        wanted = start + round(utterance.duration * recording.rate)
        if wanted > end + SEGMENT_OVERSHOOT * recording.rate:
            raise UserError(f"ends after its recording, which lasts {end / recording.rate:.2f} s")
        end = min(end, wanted)
    if end <= start:
        raise UserError(f"{recording.source}: has no samples")
    if end - start > LONGEST_UTTERANCE * recording.rate:
        raise UserError(
            f"{recording.source}: lasts {(end - start) / recording.rate:.0f} s, and the limit is "
            f"{LONGEST_UTTERANCE:.0f} s. Cut it into utterances with a segments file"
        )
    return range(start, end)


def chosen_channel(utterance: Utterance, channel: str) -> str:
    """Return the utterance's own channel, or else the one that the user gave."""
    return channel if utterance.channel is None else str(utterance.channel)


def require_channel(count: int, choice: str, name: str) -> None:
    """Refuse a choice that does not make one channel out of ``count``."""
    if count > 1 and choice != "sum" and not (choice.isdecimal() and int(choice) < count):
        raise UserError(f"{name}: has {count} channels. Give --channel 0 to {count - 1}, or sum")


def _mono(channels: np.ndarray, choice: str, name: str) -> np.ndarray:
    require_channel(count := channels.shape[1], choice, name)
    if count == 1:
        return channels[:, 0]
    return channels.sum(axis=1) if choice == "sum" else channels[:, int(choice)]
