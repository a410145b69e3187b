"""Tell the byte order of headerless files of 16-bit samples."""

import os

import numpy as np

from icefall_ext.data.utterance import ByteOrder

PROBED_SAMPLES = 1024


def middle_of(descriptor: int, size: int) -> bytes:
    """Return PROBED_SAMPLES samples from the middle of an open file of ``size`` bytes."""
    middle = 2 * max(0, size // 4 - PROBED_SAMPLES // 2)
    return os.pread(descriptor, 2 * PROBED_SAMPLES, middle).ljust(2 * PROBED_SAMPLES, b"\0")


def byte_orders(excerpts: list[bytes]) -> list[ByteOrder] | None:
    """Return each excerpt's byte order, or None if most are not audio in either order.

    Read the wrong way, the low byte becomes the high one, and the signal is far louder. An excerpt
    that gives no sign, such as digital silence, goes with the others, which must be as long.
    """
    content = b"".join(excerpts)
    width = len(excerpts[0]) // 2 if excerpts else 1
    big, little = (
        np.abs(np.frombuffer(content, order), dtype=np.float32).reshape(-1, width).mean(1)
        for order in (">i2", "<i2")
    )
    votes = (1.3 * big < little).astype(int) - (1.3 * little < big)
    noise_both_ways = (votes == 0) & (big > 8192)
    if 2 * noise_both_ways.sum() > len(excerpts):
        return None
    votes[votes == 0] = 1 if votes.sum() >= 0 else -1
    return ["big" if vote > 0 else "little" for vote in votes]
