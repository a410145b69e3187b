"""Use the user's own function or command as a front end."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.audio.hooks import FLOAT, INPUT, RAW, RAW_LITTLE, Encoders
from icefall_ext.audio.wav import float_wav, pcm_wav
from icefall_ext.data.loading import FULL_SCALE
from icefall_ext.features.htk import parse_htk
from icefall_ext.features.htk_kinds import with_own_deltas
from icefall_ext.features.index import FeatureKind
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.errors import UserError

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import UserFrontEnd

TOLERANCE = 0.5  # seconds by which frames may miss the duration, as long windows make them
LEAST_COVER = 0.55  # of the audio. With fewer frames, they probably lie twice as far apart.


def _sixteen_bits(samples: np.ndarray) -> np.ndarray:
    """Round samples with full scale at 1. Any that would clip lower the whole utterance."""
    scaled = samples * FULL_SCALE
    excess = max(1.0, scaled.max(initial=0) / 32767, scaled.min(initial=0) / -32768)
    return np.asarray(np.round(scaled / excess), np.int16)


def _headerless(order: str, samples: np.ndarray, _rate: int) -> bytes:
    return _sixteen_bits(samples).astype(order).tobytes()


ENCODERS: Encoders = {
    INPUT: ("in.wav", lambda samples, rate: pcm_wav(_sixteen_bits(samples), rate)),
    FLOAT: ("float.wav", float_wav),
    RAW: ("big.raw", partial(_headerless, ">i2")),
    RAW_LITTLE: ("little.raw", partial(_headerless, "<i2")),
}


class UserExtractor:
    def __init__(self, options: "UserFrontEnd", rate: int) -> None:
        self._options, self._hook, self._rate = options, options.hook, rate
        self._dims: set[int] = set()
        self._headers: set[tuple[float, str]] = set()  # the frame shift and kind of its HTK files

    @property
    def frame_shift(self) -> float:
        if self._headers:
            return min(self._headers)[0] * self._rate
        return max(round(self._rate * self._options.frame_shift / 1000), 1)

    def __call__(self, signals: Ragged) -> Ragged:
        matrices = [self._features(signal) for signal in signals]
        dim = max(matrix.shape[1] for matrix in matrices)
        return Ragged.of([matrix.reshape(len(matrix), dim) for matrix in matrices])

    def _features(self, signal: np.ndarray) -> np.ndarray:
        matrix = self._hook(signal / np.float32(FULL_SCALE), self._rate, self._parsed, ENCODERS)
        if matrix.size and matrix.ndim != 2:
            raise UserError(f"{self._hook} gave shape {matrix.shape}, not (frames, dimensions).")
        matrix = matrix if matrix.size else np.empty((0, 0), np.float32)
        if is_too_long(len(matrix) * self.frame_shift / self._rate, len(signal) / self._rate):
            advice = "Give a row per frame, and their distance as --frame-shift."
            if self._headers:
                advice = "Check the rate and the format in which it reads the audio."
            raise UserError(
                f"{self._hook} gave {len(matrix)} frames for {len(signal) / self._rate:.2f} s. "
                + advice
            )
        self._dims.update(matrix.shape[1:] if len(matrix) else ())
        if len(self._dims) > 1:
            raise UserError(
                f"{self._hook} gave frames of {sorted(self._dims)} dimensions. "
                "Give a row per frame, always of one length."
            )
        return matrix

    def _parsed(self, content: bytes) -> np.ndarray | list[list[float]]:
        """Parse a command's output. HTK's header has a zero byte, which text never has."""
        if b"\0" not in content[:12]:
            return [list(map(float, line.split())) for line in content.splitlines() if line.strip()]
        matrix, frame_shift, kind = parse_htk(content, f"the output of {self._hook}")
        self._headers.add((frame_shift, kind))
        if len(self._headers) > 1:
            raise UserError(f"{self._hook} wrote files of several kinds or frame shifts.")
        return matrix

    def described(
        self, kind: FeatureKind, seconds: Sequence[float], frames: Sequence[int]
    ) -> FeatureKind:
        """Complete a kind with what the output showed, given each utterance's length in both."""
        stated = min(self._headers)[1] if self._headers else "USER"
        htk_kind = with_own_deltas(stated) if self._options.has_deltas else stated
        kind = replace(kind, frame_shift=self.frame_shift / self._rate, htk_kind=htk_kind)
        covered = sum(frames) * kind.frame_shift
        is_sparse = covered < min(LEAST_COVER * sum(seconds), sum(seconds) - TOLERANCE)
        if is_sparse and not (self._headers or self._options.drop_frames):
            raise UserError(
                f"{self._hook} gave {sum(frames)} frames for {sum(seconds):.2f} s. Give a row per "
                "frame, and their distance as --frame-shift. If it drops so many, give "
                "--drop-frames true."
            )
        return kind.with_dropping(drops_frames(seconds, frames, kind.frame_shift))


def is_too_long(covered: float, seconds: float) -> bool:
    return covered > 1.05 * seconds + TOLERANCE


def drops_frames(seconds: Sequence[float], frames: Sequence[int], shift: float) -> bool:
    """Tell whether frames are missing, besides the few that a window costs every utterance."""
    durations, counts = np.array(seconds), np.array(frames)
    missing = durations - counts * shift
    usual = np.clip(missing[counts > 0].min(initial=TOLERANCE), 0, None)
    return bool((missing - usual > 3 * shift + 0.01 * durations).any())
