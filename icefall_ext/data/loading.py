"""Load an utterance's samples from a file, a command or a mixture."""

import io
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from icefall_ext.audio.filters import MEMORY, filtered, fitted, resampled
from icefall_ext.audio.hooks import Hook
from icefall_ext.audio.mixing import mix
from icefall_ext.data.utterance import LONGEST_UTTERANCE, Mixture, Recording, Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.fingerprints import stamp

T = TypeVar("T")
FULL_SCALE = 32768.0
SEGMENT_OVERSHOOT = 0.5  # seconds by which a segment may pass the end, as Kaldi allows
LENGTH_TOLERANCE = 0.1  # seconds: a hook that works in blocks drops or adds a little at the end
NOISE_BUDGET = 1 << 25  # samples kept in memory; noises beyond it are read piece by piece
_noises: dict[tuple[object, ...], np.ndarray] = {}  # by path, stamp, rate and span


def files_read(recording: Recording) -> list[str]:
    """Return the files that hold the audio. For a command, these are its words that name a file."""
    if recording.kind == "file":
        return [recording.source]
    if mixture := recording.mixture:
        hook = Hook(mixture.process).files if mixture.process else []
        return [*files_read(mixture.source), *filter(None, [mixture.noise]), *hook]
    words = re.findall(r"""'([^']*)'|"([^"]*)"|([^\s|;<>()]+)""", recording.source)
    return list(filter(os.path.isfile, map("".join, words)))


def anchor_paths(utterances: Iterable[Utterance]) -> None:
    """Make the recordings independent of the current directory, which cluster workers lack."""
    here = os.getcwd()  # noqa: PTH109
    for recording in {id(u.recording): u.recording for u in utterances if u.recording}.values():
        if recording.kind == "file":
            recording.source = os.path.join(here, recording.source)  # noqa: PTH118
        elif recording.kind == "command":
            recording.source = f"cd {shlex.quote(here)} && {recording.source}"


def all_files_read(utterances: Iterable[Utterance]) -> Iterator[str]:
    return (path for u in utterances if u.recording for path in files_read(u.recording))


def starts_programs(recording: Recording) -> bool:
    """Tell whether reading a recording may start other programs."""
    if mixture := recording.mixture:
        return bool(mixture.process) or starts_programs(mixture.source)
    return recording.kind == "command"


@contextmanager
def opened(recording: Recording) -> Iterator[Any]:
    """Open a file with a header, or a command's output, as a ``soundfile.SoundFile``."""
    import soundfile

    try:
        if recording.kind == "command":
            done = subprocess.run(
                recording.source, shell=True, capture_output=True, stdin=subprocess.DEVNULL
            )
            if done.returncode:
                reason = done.stderr.decode(errors="replace").strip()[-200:]
                raise UserError(f"'{recording.source}' failed: {reason}")
            stream: Any = io.BytesIO(done.stdout)
        else:
            stream = open(recording.source, "rb")  # noqa: PTH123, SIM115
        source = stream if recording.kind == "command" else stream.fileno()
        with stream, soundfile.SoundFile(source, closefd=False) as sound:
            if recording.kind == "file":
                _require_whole(sound, recording.source)
            yield sound
    except soundfile.LibsndfileError as error:
        raise UserError(f"{recording.source}: not readable audio ({error.error_string})") from None
    except OSError as error:
        raise UserError(f"{recording.source}: {error.strerror}") from None


def _require_whole(sound: Any, name: str) -> None:
    """Refuse a truncated file, which libsndfile would read as far as it goes."""
    if sound.format == "NIST":
        with open(name, "rb") as stream:  # noqa: PTH123
            stated = re.search(rb"sample_count -i (\d+)", stream.read(1024))
        if stated and int(stated[1]) > sound.frames:
            raise UserError(f"{name}: truncated, with {sound.frames} of {int(stated[1])} samples")
    sizes = re.search(
        r"^ ?(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE
    )
    streamed = 0x7FFF0000  # programs that write to a pipe put a huge size in the header
    if sizes and int(sizes[2]) < int(sizes[1]) < streamed:
        raise UserError(f"{name}: truncated, with {sizes[2]} of {sizes[1]} bytes. Copy it again")


def probe(recording: Recording) -> None:
    """Fill in a recording's rate and length, where the data directory does not state them."""
    if recording.rate:
        return
    with opened(recording) as sound:
        recording.num_samples, recording.num_channels = sound.frames, sound.channels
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
        with opened(recording) as sound:
            if sound.samplerate != recording.rate:
                raise UserError(
                    f"{recording.source} is at {sound.samplerate} Hz, "
                    f"but its manifest says {recording.rate} Hz"
                )
            if span.start:
                sound.seek(min(span.start, sound.frames))
            is_plain = sound.subtype == "PCM_16"  # Its integers are on the right scale already.
            channels = sound.read(len(span), "int16" if is_plain else "float32", always_2d=True)
        choice = channel if utterance.channel is None else str(utterance.channel)
        samples = _mono(channels, choice, recording.source)
        samples = samples.astype(np.float32) if is_plain else samples * np.float32(FULL_SCALE)
        if not (is_plain or np.isfinite(samples).all()):
            raise UserError(f"{recording.source}: has samples that are not finite numbers")
    if len(samples) < len(span):
        raise UserError(f"{recording.source}: shorter than its header or manifest says")
    return samples


def mixed(mixture: Mixture) -> np.ndarray:
    """Compute a mixture's samples as float32, with full scale at 1."""
    settings = mixture.settings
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


def _mono(channels: np.ndarray, choice: str, name: str) -> np.ndarray:
    count = channels.shape[1]
    if count == 1:
        return channels[:, 0]
    if choice == "sum":
        return channels.sum(axis=1)
    if not choice.isdecimal() or int(choice) >= count:
        raise UserError(f"{name}: has {count} channels. Give --channel 0 to {count - 1}, or sum")
    return channels[:, int(choice)]
