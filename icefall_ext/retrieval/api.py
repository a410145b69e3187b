"""This module is the Python API for spoken queries, which needs no data directory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from icefall_ext.decoding.model_front_end import ModelFrontEnd, Piece
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.retrieval.endpoints import speech_span
from icefall_ext.retrieval.options import LISTED, RankingOptions
from icefall_ext.retrieval.ranking import Hit, Ranker

LONGEST_QUERY = 30.0  # seconds


class Retriever(ModelFrontEnd):
    """``Retriever("exp/tri2", "index").query(samples, 16000)`` lists terms with their scores."""

    def __init__(
        self,
        model_dir: str | Path,
        index_dir: str | Path,
        method: str = "graph",
        front_end: str = "",
        resample: bool = False,
        trim: bool = True,
        options: RankingOptions = RankingOptions(),
    ) -> None:
        self._ranker = Ranker(Path(model_dir), Path(index_dir), [method], options)
        super().__init__(self._ranker.model, Path(model_dir), front_end, resample)
        self._method, self._trim = method, trim

    def query(self, samples: ArrayLike, sample_rate: int, top: int = LISTED) -> list[Hit]:
        """Return the best terms for mono samples: floats with full scale at 1, or int16."""
        return self.rank([self.features(samples, sample_rate, "the audio")], top)[0]

    def features(self, samples: ArrayLike, sample_rate: int, name: str) -> np.ndarray:
        signal = np.asarray(samples)
        if signal.ndim == 1 and len(signal) > LONGEST_QUERY * sample_rate:
            raise UserError(f"{name} is one query, and may last at most {LONGEST_QUERY:.0f} s.")
        is_audio = signal.ndim == 1 and signal.dtype.kind in "fi" and np.isfinite(signal).all()
        if self._trim and is_audio:  # the base class refuses anything else
            signal = signal[speech_span(signal, sample_rate)]
        return super().features(signal, sample_rate, name)

    def file_features(self, files: Sequence[Path], channel: str) -> list[np.ndarray]:
        pieces = [Piece(sound, 0.0, sound.seconds, "") for sound in self.sounds(files, 0, channel)]
        return self.piece_features(pieces, Executor())

    def rank(
        self, features: Sequence[np.ndarray], top: int, same_speaker: bool = False
    ) -> list[list[Hit]]:
        if top < 1:
            raise UserError("top must be at least 1.")
        speakers = ["" if same_speaker else str(number) for number in range(len(features))]
        return self._ranker.rank(self.held(features, speakers, {}), top)[self._method]
