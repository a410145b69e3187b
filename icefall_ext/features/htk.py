"""Read and write HTK's parameter files, and name their parameter kinds."""

import struct
from pathlib import Path

import numpy as np

from icefall_ext.pipeline.errors import UserError

BASE_KINDS = (
    "WAVEFORM LPC LPREFC LPCEPSTRA LPDELCEP IREFC MFCC FBANK MELSPEC USER DISCRETE PLP".split()
)
QUALIFIERS = {letter: 0o100 << bit for bit, letter in enumerate("ENDACZK0VT")}
_HEADER = struct.Struct(">iihH")  # frames, period in 100 ns, bytes per frame, kind


def kind_code(name: str) -> int:
    base, *qualifiers = name.split("_")
    return BASE_KINDS.index(base) + sum(QUALIFIERS[letter] for letter in set(qualifiers))


def kind_name(code: int) -> str:
    letters = [letter for letter, bit in QUALIFIERS.items() if code & bit]
    return "_".join([BASE_KINDS[code & 0o77], *letters])


def with_deltas(kind: str, orders: int) -> str:
    """Return the kind after appending deltas, or USER where HTK has no name for it."""
    if orders and ("_D" in kind or orders > 3):
        return "USER"
    return kind_name(kind_code("_".join([kind, *"DAT"[:orders]])))


def write_htk(path: Path, features: np.ndarray, frame_shift: float, kind: str = "USER") -> None:
    """Write features (frames, dimensions) as an HTK file. ``frame_shift`` is in seconds."""
    frames, dim = features.shape
    header = _HEADER.pack(frames, round(frame_shift * 1e7), 4 * dim, kind_code(kind))
    path.write_bytes(header + features.astype(">f4").tobytes())


def read_htk(path: Path) -> tuple[np.ndarray, float, str]:
    """Return an HTK file's features (frames, dimensions), frame shift in seconds, and kind.

    The file may be compressed, and may have a checksum.
    """
    content = path.read_bytes()
    frames, period, width, code = _HEADER.unpack(content[:12].ljust(12, b"\0"))
    compressed, checksum = code & QUALIFIERS["C"], 2 if code & QUALIFIERS["K"] else 0
    dim, odd_bytes = divmod(width, 2 if compressed else 4)
    whole = len(content) == 12 + frames * width + checksum and frames >= (4 if compressed else 0)
    if not whole or dim <= 0 or odd_bytes or period <= 0 or code & 0o77 >= len(BASE_KINDS):
        raise UserError(f"{path} is not a whole HTK feature file in HTK's byte order (big-endian).")
    kind = kind_name(code & ~(QUALIFIERS["C"] | QUALIFIERS["K"]))
    if kind.startswith(("WAVEFORM", "DISCRETE", "IREFC")):
        raise UserError(f"{path} holds {kind} data, not feature vectors.")
    if compressed:
        scale, bias = np.frombuffer(content, ">f4", 2 * dim, 12).reshape(2, dim)
        stored = np.frombuffer(content, ">i2", (frames - 4) * dim, 12 + 8 * dim)
        values = (stored.reshape(-1, dim) + bias) / scale
    else:
        values = np.frombuffer(content, ">f4", frames * dim, 12).reshape(frames, dim)
    return values.astype(np.float32), period / 1e7, kind
