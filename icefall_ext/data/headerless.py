"""Describe headerless (raw) files of 16-bit samples, and give them a WAV header in the shell."""

import struct
from functools import lru_cache

from icefall_ext.data.utterance import ByteOrder, Recording

WAV_HEADER = "4sI8sIHHIIHH4sI"  # a format for struct, without the byte order


def raw_recording(name: str, path: str, num_samples: int, rate: int, order: ByteOrder) -> Recording:
    """Describe a headerless mono file of 16-bit samples."""
    return Recording(name, "file", path, rate, num_samples, byte_order=order)


def quoted(word: str) -> str:
    """Quote a word for the shell, always in single quotes, where relocation can find paths."""
    return "'" + word.replace("'", "'\\''") + "'"


@lru_cache(maxsize=1 << 16)
def header_command(num_samples: int, rate: int, order: ByteOrder) -> str:
    """Return a shell command that prints the WAV header which a headerless file lacks."""
    prefix, magic = (">", b"RIFX") if order == "big" else ("<", b"RIFF")
    size = 2 * num_samples
    mono_pcm = (16, 1, 1, rate, 2 * rate, 2, 16)
    header = struct.pack(
        prefix + WAV_HEADER, magic, size + 36, b"WAVEfmt ", *mono_pcm, b"data", size
    )
    escaped = (chr(byte) if bytes([byte]).isalpha() else f"\\{byte:o}" for byte in header)
    return f"printf '{''.join(escaped)}'"
