"""Headerless 16-bit files as a shell command that prints a WAV file.

Stock lhotse and Kaldi run the command. We recognise it and read the file directly.
"""

import re
import struct
from functools import lru_cache
from typing import Literal

ByteOrder = Literal["big", "little"]
_COMMAND = re.compile(r"printf 'RIF([FX])[^']*'; cat '((?:[^']|'\\'')*)'")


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
    quoted = path.replace("'", "'\\''")
    return f"printf '{_header(num_samples, rate, order)}'; cat '{quoted}'"


def parse_wav_command(command: str) -> tuple[str, ByteOrder] | None:
    """The file and its byte order, if the command is one of ``wav_command``'s."""
    if match := _COMMAND.fullmatch(command):
        return match[2].replace("'\\''", "'"), "big" if match[1] == "X" else "little"
    return None
