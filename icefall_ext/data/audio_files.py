"""Open audio as corpora ship it: in files, in Kaldi's archives, or as the output of a command."""

import io
import os
import re
import shlex
import shutil
import subprocess
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from icefall_ext.data.sources import archive_entry, archive_span
from icefall_ext.data.utterance import Recording
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.fingerprints import stamp

OUTPUT_BUDGET = 1 << 28  # bytes of commands' output that are kept for their further segments
MOST_OUTPUTS = 1000
# Some recorders count their last buffers in the header, and never write them.
UNWRITTEN_SECONDS, UNWRITTEN_SHARE = 0.1, 0.05
STREAMED = 0x7FFF0000  # Programs that write to a pipe put a size of 0, or a huge one, in a header.
_MP3_KBPS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),  # MPEG 1
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),  # MPEG 2 and 2.5
}
LONGEST_MP3_FRAME = 1441  # bytes


class _Outputs:
    """This keeps what the latest commands printed. Threads that want the same one take turns."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: OrderedDict[object, tuple[threading.Lock, list[bytes]]] = OrderedDict()

    def of(self, command: str) -> bytes:
        key = command, os.getcwd(), *map(stamp, files_named(command))  # noqa: PTH109
        with self._lock:
            turn, output = self._kept.setdefault(key, (threading.Lock(), [b""]))
            self._kept.move_to_end(key)
        with turn:
            if not output[0]:
                output[0] = _run(command)
                self._forget_oldest()
        return output[0]

    def _forget_oldest(self) -> None:
        with self._lock:
            size = sum(len(output[0]) for _, output in self._kept.values())
            while len(self._kept) > (1 if size > OUTPUT_BUDGET else MOST_OUTPUTS):
                _, (_, oldest) = self._kept.popitem(last=False)
                size -= len(oldest[0])


_outputs = _Outputs()


def files_named(command: str) -> list[str]:
    """Return the words of a shell command that name a file."""
    words = re.findall(r"""'([^']*)'|"([^"]*)"|([^\s|;<>()]+)""", command)
    return list(filter(os.path.isfile, map("".join, words)))


def _run(command: str) -> bytes:
    done = subprocess.run(command, shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()[-200:]
        raise UserError(f"'{command}' failed: {reason}")
    return done.stdout


@contextmanager
def opened(recording: Recording, is_segment: bool = False) -> Iterator[Any]:
    """Open a file with a header, or a command's output, as a ``soundfile.SoundFile``.

    With ``is_segment`` a command's output is kept, so that it runs once for all its segments.
    """
    import soundfile

    name = recording.source
    try:
        stream: BinaryIO
        if recording.kind == "command":
            stream = io.BytesIO(_outputs.of(name) if is_segment else _run(name))
        elif archive_entry(name):
            path, start, size = archive_span(name)
            with open(path, "rb") as archive:  # noqa: PTH123
                stream = io.BytesIO(os.pread(archive.fileno(), size, start))
        else:
            stream = open(name, "rb", buffering=0)  # noqa: PTH123, SIM115
        with stream, _sound_in(stream, name) as sound:
            if recording.kind == "file":
                _require_whole(sound, name)
            yield sound
    except soundfile.LibsndfileError as error:
        raise UserError(f"{name}: not readable audio ({error.error_string})") from None
    except OSError as error:
        raise UserError(f"{name}: {error.strerror}") from None


def _sound_in(stream: BinaryIO, name: str) -> Any:
    """Open audio, also where it is compressed by shorten or its header lacks the length."""
    import soundfile

    try:
        source = stream if isinstance(stream, io.BytesIO) else stream.fileno()
        sound = soundfile.SoundFile(source, closefd=False)
    except soundfile.LibsndfileError:
        if not os.path.isfile(name):  # noqa: PTH113
            raise
        with open(name, "rb") as file:  # noqa: PTH123
            if not re.match(rb"(?s)NIST_1A.*shorten", file.read(1024)):
                raise
        if not shutil.which("sph2pipe"):
            raise UserError(
                f"{name}: is compressed with shorten. Install sph2pipe, and put it on your PATH"
            ) from None
        return soundfile.SoundFile(io.BytesIO(_outputs.of(f"sph2pipe -f wav {shlex.quote(name)}")))
    if 0 < sound.frames < 1 << 62 or sound.format not in ("WAV", "WAVEX", "FLAC"):
        return sound
    sound.close()
    stream.seek(0)
    return soundfile.SoundFile(io.BytesIO(_with_length(stream.read())))


def _with_length(content: bytes) -> bytes:
    """Return a WAV or FLAC file that was written to a pipe as one that can be read and sought."""
    import numpy as np
    import soundfile

    if content.startswith(b"RIFF"):
        header, mark, rest = content.partition(b"data\0\0\0\0")
        is_empty = not mark or rest.startswith(b"LIST")
        return content if is_empty else header + b"data" + len(rest).to_bytes(4, "little") + rest

    class Unsought(soundfile.SoundFile):
        def seekable(self) -> bool:
            return False  # Otherwise every read ends with a seek, which fails without a length.

    with Unsought(io.BytesIO(content)) as sound:
        blocks = [sound.read(1 << 16, "float32")]
        while len(blocks[-1]):
            blocks.append(sound.read(1 << 16, "float32"))
        whole = io.BytesIO()
        soundfile.write(whole, np.concatenate(blocks), sound.samplerate, "FLOAT", format="WAV")
    return whole.getvalue()


def _require_whole(sound: Any, name: str) -> None:
    """Refuse a truncated file, which libsndfile would read as far as it goes."""
    kind = sound.format
    if kind == "NIST":
        with open(name, "rb") as stream:  # noqa: PTH123
            stated = re.search(rb"sample_count -i (\d+)", stream.read(1024))
        if stated and int(stated[1]) > sound.frames:
            raise UserError(f"{name}: truncated, with {sound.frames} of {int(stated[1])} samples")
    if kind == "MP3":
        return
    sizes = re.search(
        r"^ ?(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE
    )
    if sizes and (found := int(sizes[2])) < (stated_size := int(sizes[1])) < STREAMED:
        lacking = (stated_size - found) / max(found, 1)  # as a share of what is there
        seconds = lacking * sound.frames / sound.samplerate
        if lacking > UNWRITTEN_SHARE or seconds > UNWRITTEN_SECONDS:
            raise UserError(
                f"{name}: truncated, with {found} of {stated_size} bytes. Copy it again, or "
                "convert it with sox if this is all that was recorded"
            )


def true_length(sound: Any, recording: Recording) -> int:
    """Return the number of samples. Of most MP3 files, libsndfile only estimates it."""
    if sound.format != "MP3":
        return int(sound.frames)
    counted = None
    if recording.kind == "file" and sound.subtype == "MPEG_LAYER_III":
        with open(recording.source, "rb", buffering=0) as stream:  # noqa: PTH123
            counted = _count_mp3(stream.read(), sound.samplerate)
    if counted is None:
        return len(sound.read(dtype="int16"))
    count, is_stated = counted
    if is_stated and count < sound.frames:
        raise UserError(
            f"{recording.source}: truncated, with {count} of {sound.frames} samples. Copy it again"
        )
    if not is_stated and count > sound.frames + sound.samplerate // 10:
        raise UserError(
            f"{recording.source}: has a variable bit rate and no header with its length, "
            "so its end cannot be read. Convert it to FLAC"
        )
    return min(count, int(sound.frames))


def _count_mp3(content: bytes, rate: int) -> tuple[int, bool] | None:
    """Return the samples in an MP3's whole frames, and whether a Xing frame states its length.

    Return None if anything but a short tag follows the frames, as more of them may come after it.
    """
    at = frames = 0
    if content.startswith(b"ID3"):
        at = 10 + sum(byte << 7 * (3 - place) for place, byte in enumerate(content[6:10]))
    is_stated = bool(re.search(b"Xing|Info", content[at : at + 48]))
    is_mpeg1, end = rate >= 32000, len(content)
    samples = 1152 if is_mpeg1 else 576
    sizes = [samples * 125 * kbps // rate for kbps in _MP3_KBPS[is_mpeg1]]
    while at + 4 <= end and content[at] == 0xFF and (size := sizes[content[at + 2] >> 4]):
        at += size + (content[at + 2] >> 1 & 1)
        frames += at <= end
    return (frames * samples, is_stated) if frames and end - at < LONGEST_MP3_FRAME else None
