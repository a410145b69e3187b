"""Read and write HTK's parameter files."""

import struct
from pathlib import Path

import numpy as np

from icefall_ext.features.htk_kinds import BASE_KINDS, QUALIFIERS, kind_code, kind_name
from icefall_ext.pipeline.errors import UserError

_HEADER = "iihH"  # frames, period in 100 ns, bytes per frame, kind
# HTK's checksum is what remains of the 16-bit words after the header, taken as one number.
_CHECKSUM_DIVISOR = 36897


def write_htk(path: Path, features: np.ndarray, frame_shift: float, kind: str = "USER") -> None:
    """Write features (frames, dimensions) as an HTK file. ``frame_shift`` is in seconds."""
    frames, dim = features.shape
    if 4 * dim >= 2**15:
        raise UserError(f"HTK's files hold at most 8191 values per frame, and these have {dim}.")
    header = struct.pack(">" + _HEADER, frames, round(frame_shift * 1e7), 4 * dim, kind_code(kind))
    path.write_bytes(header + features.astype(">f4").tobytes())


def read_htk(path: Path | str) -> tuple[np.ndarray, float, str]:
    """Return an HTK file's features (frames, dimensions), frame shift in seconds, and kind.

    The file may be compressed, may have a checksum, and may be in either byte order.
    """
    return parse_htk(Path(path).read_bytes(), path)


def _header(content: bytes, path: Path | str) -> tuple[str, int, int, int, int]:
    """Return the byte order whose header fits the file, and its frames, period, size and kind."""
    for order in "><":
        frames, period, width, code = struct.unpack(order + _HEADER, content[:12].ljust(12, b"\0"))
        compressed, checksum = code & QUALIFIERS["C"], 2 if code & QUALIFIERS["K"] else 0
        dim, odd_bytes = divmod(width, 2 if compressed else 4)
        whole = len(content) == 12 + frames * width + checksum and frames >= 4 * bool(compressed)
        if whole and dim > 0 and not odd_bytes and period > 0 and code & 0o77 < len(BASE_KINDS):
            return order, frames, period, dim, code
    raise UserError(f"{path} is not a whole HTK feature file.")


def parse_htk(content: bytes, path: Path | str) -> tuple[np.ndarray, float, str]:
    """Do as ``read_htk`` with a file's content. ``path`` names it in messages."""
    order, frames, period, dim, code = _header(content, path)
    if code & QUALIFIERS["K"]:
        words = np.frombuffer(content, f"{order}u2", offset=12).astype(">u2")
        if int.from_bytes(words[:-1].tobytes(), "big") % _CHECKSUM_DIVISOR != words[-1]:
            raise UserError(f"{path} is damaged: its checksum (_K) is wrong. Make it again.")
    kind = kind_name(code & ~(QUALIFIERS["C"] | QUALIFIERS["K"]))
    if kind.startswith(("WAVEFORM", "DISCRETE", "IREFC")) or "_V" in kind:
        raise UserError(f"{path} holds {kind} data, not feature vectors.")
    if code & QUALIFIERS["C"]:
        scale, bias = np.frombuffer(content, f"{order}f4", 2 * dim, 12).reshape(2, dim)
        stored = np.frombuffer(content, f"{order}i2", (frames - 4) * dim, 12 + 8 * dim)
        with np.errstate(all="ignore"):
            values = (stored.reshape(-1, dim) + bias) / scale
    else:
        values = np.frombuffer(content, f"{order}f4", frames * dim, 12).reshape(frames, dim)
    if not np.isfinite(values).all():
        raise UserError(f"{path} has values that are not finite numbers. Make it again.")
    return values.astype(np.float32), period / 1e7, kind
