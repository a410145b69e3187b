"""Files as shell commands that print a WAV file: headerless 16-bit ones, and any through cat.

Stock lhotse and Kaldi run the command. We recognise it and read the file directly.
"""

import re
import struct
from functools import lru_cache
from typing import Literal

from icefall_ext.data.utterance import Recording

ByteOrder = Literal["big", "little"]
QUOTED = r"'([^']*(?:'\\''[^']*)*)'"
_COMMAND = re.compile(rf"printf 'RIF([FX])[^']*'; cat {QUOTED}")
_CAT = re.compile(f"cat {QUOTED}")


def quoted(word: str) -> str:
    """For the shell, in the one spelling that QUOTED matches and a move rewrites."""
    return "'" + word.replace("'", "'\\''") + "'"


def unquoted(inside: str) -> str:
    return inside.replace("'\\''", "'")


def cat_command(path: str) -> str:
    return f"cat {quoted(path)}"


def recording_of(name: str, command: str) -> Recording:
    """What a command prints; the file itself, if the command is one of ``cat_command``'s."""
    if file := _CAT.fullmatch(command):
        return Recording(name, "file", unquoted(file[1]))
    return Recording(name, "command", command)


@lru_cache(maxsize=1 << 16)
def _header(num_samples: int, rate: int, order: ByteOrder) -> str:
    size = 2 * num_samples
    header = struct.pack(
        f"{'>' if order == 'big' else '<'}4sI8sIHHIIHH4sI",
        *(b"RIFX" if order == "big" else b"RIFF", size + 36, b"WAVEfmt "),
        *(16, 1, 1, rate, 2 * rate, 2, 16, b"data", size),
    )
    return "".join(chr(byte) if bytes([byte]).isalpha() else f"\\{byte:o}" for byte in header)


def wav_command(path: str, num_samples: int, rate: int, order: ByteOrder) -> str:
    return f"printf '{_header(num_samples, rate, order)}'; {cat_command(path)}"


def raw_recording(name: str, path: str, num_samples: int, rate: int, order: ByteOrder) -> Recording:
    """Describe a headerless file of 16-bit samples."""
    return Recording(
        name, "command", wav_command(path, num_samples, rate, order), rate, num_samples
    )


def parse_wav_command(command: str) -> tuple[str, ByteOrder] | None:
    """The file and its byte order, if the command is one of ``wav_command``'s."""
    if match := _COMMAND.fullmatch(command):
        return unquoted(match[2]), "big" if match[1] == "X" else "little"
    return None
