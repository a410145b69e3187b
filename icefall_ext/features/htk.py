"""Read and write HTK's parameter files."""

import struct
from pathlib import Path

import numpy as np

from icefall_ext.features.htk_kinds import BASE_KINDS, QUALIFIERS, kind_code, kind_name
from icefall_ext.pipeline.errors import UserError

_HEADER = struct.Struct(">iihH")  # frames, period in 100 ns, bytes per frame, kind
# HTK's checksum is what remains of the bytes after the header, taken as one big-endian number.
_CHECKSUM_DIVISOR = 36897


def write_htk(path: Path, features: np.ndarray, frame_shift: float, kind: str = "USER") -> None:
    """Write features (frames, dimensions) as an HTK file. ``frame_shift`` is in seconds."""
    frames, dim = features.shape
    if 4 * dim >= 2**15:
        raise UserError(f"HTK's files hold at most 8191 values per frame, and these have {dim}.")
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
    if checksum:
        remainder = int.from_bytes(content[12:-2], "big") % _CHECKSUM_DIVISOR
        if remainder != int.from_bytes(content[-2:], "big"):
            raise UserError(f"{path} is damaged: its checksum (_K) is wrong. Make it again.")
    kind = kind_name(code & ~(QUALIFIERS["C"] | QUALIFIERS["K"]))
    if kind.startswith(("WAVEFORM", "DISCRETE", "IREFC")) or "_V" in kind:
        raise UserError(f"{path} holds {kind} data, not feature vectors.")
    if compressed:
        scale, bias = np.frombuffer(content, ">f4", 2 * dim, 12).reshape(2, dim)
        stored = np.frombuffer(content, ">i2", (frames - 4) * dim, 12 + 8 * dim)
        with np.errstate(all="ignore"):
            values = (stored.reshape(-1, dim) + bias) / scale
    else:
        values = np.frombuffer(content, ">f4", frames * dim, 12).reshape(frames, dim)
    if not np.isfinite(values).all():
        raise UserError(f"{path} has values that are not finite numbers. Make it again.")
    return values.astype(np.float32), period / 1e7, kind
