"""This module computes a model's features from audio that is in no data directory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from icefall_ext.audio.filters import resampled
from icefall_ext.audio.pauses import quietest_time
from icefall_ext.data.loading import FULL_SCALE
from icefall_ext.data.sounds import Audio, Sound, checked_samples
from icefall_ext.data.tokens import noting
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.dataset import Dataset
from icefall_ext.features.extraction import dither
from icefall_ext.features.front_end import split_normalisation
from icefall_ext.features.front_ends import FRONT_ENDS, FrontEnd, front_end_named
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.store import HeldFeatures
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor, split_by_size

LONGEST_PIECE = 30.0  # seconds, of a long recording
BATCH_SECONDS = 1200.0  # of audio whose features are held at once, unless one speaker says more
UNUSABLE = "this audio cannot be used:"


class Piece(NamedTuple):
    """This is a part of a sound, which is normalised with those of the same speaker."""

    sound: Sound
    start: float  # seconds
    end: float
    speaker: str


def spans_between_pauses(sound: Sound) -> list[tuple[float, float]]:
    """Cut a sound at its quietest moments into spans of 15 to 30 s, and a last one."""
    cuts = [0.0]
    while sound.seconds - cuts[-1] > LONGEST_PIECE:
        start = cuts[-1] + LONGEST_PIECE / 2
        samples = sound.read(start, min(start + LONGEST_PIECE / 2, sound.seconds - 2))
        cuts.append(round(start + quietest_time(samples, sound.rate), 2))
    return list(pairwise([*cuts, sound.seconds]))


class AudioFrontEnd:
    """This class computes one kind of features from audio, as they were computed in training."""

    def __init__(self, kind: FeatureKind, directory: Path, front_end: str, resample: bool) -> None:
        self._kind, self._directory, self._resample = kind, directory, resample
        self._front_end = _front_end_of(kind, front_end, directory)
        self.sample_rate = kind.sample_rate
        self._extractor = self._front_end.extractor(self.sample_rate)

    def require_times(self) -> None:
        self._kind.require_all_frames(self._directory, "tell times")

    def sounds(self, recordings: Sequence[Audio], sample_rate: int, channel: str) -> list[Sound]:
        """Open files or samples, and refuse those at a rate that we may not convert."""
        return open_sounds(recordings, sample_rate, channel, self._require_rate)

    def _require_rate(self, sample_rate: int, name: str) -> None:
        if sample_rate != self.sample_rate and not self._resample:
            raise UserError(
                f"{name} is at {sample_rate} Hz, and the model at {self.sample_rate} Hz. "
                "Give --resample true (resample=True)."
            )

    def features(self, samples: ArrayLike, sample_rate: int, name: str) -> np.ndarray:
        signal = checked_samples(samples, name)
        self._require_rate(sample_rate, name)
        scale = FULL_SCALE if signal.dtype.kind == "f" else 1
        signal = signal.astype(np.float32) * np.float32(scale)
        batch = Ragged.of([resampled(signal, sample_rate, self.sample_rate)])
        dither(batch, self._front_end.dither, 0, [""])
        return self._extractor(batch).values

    def piece_features(self, pieces: Sequence[Piece], executor: Executor) -> list[np.ndarray]:
        def work(piece: Piece) -> np.ndarray | str:
            sound = piece.sound
            try:
                return self.features(sound.read(piece.start, piece.end), sound.rate, sound.name)
            except UserError as error:
                return str(error)

        found = list(executor.map(work, pieces))
        refuse(list(dict.fromkeys(one for one in found if isinstance(one, str))), UNUSABLE)
        return [one for one in found if not isinstance(one, str)]

    def held(
        self,
        features: Sequence[np.ndarray],
        speakers: Sequence[str],
        conditions: dict[str, str],
        executor: Executor = Executor(),
    ) -> Dataset:
        """Return a data set of features in memory."""
        utterances = [
            Utterance(str(n), None, speaker, conditions=conditions)
            for n, speaker in enumerate(speakers)
        ]
        store = HeldFeatures(Ragged.of(features), self._kind)
        return Dataset(self._directory, utterances, store, np.arange(len(features)), executor)


class ModelFrontEnd(AudioFrontEnd):
    """This class makes data sets for a model from audio."""

    def __init__(
        self, model: AcousticModel, directory: Path, front_end: str, resample: bool
    ) -> None:
        super().__init__(model.features, directory, front_end, resample)
        self._model = model

    def features(self, samples: ArrayLike, sample_rate: int, name: str) -> np.ndarray:
        return super().features(samples, sample_rate, name).reshape(-1, self._model.stored_dim)

    def datasets(
        self, pieces: Sequence[Piece], conditions: dict[str, str], executor: Executor
    ) -> Iterator[tuple[list[int], Dataset]]:
        """Yield the pieces' numbers and their features, in batches of whole speakers."""
        by_speaker: dict[str, list[int]] = {}
        for number, piece in enumerate(pieces):
            by_speaker.setdefault(piece.speaker, []).append(number)
        groups = list(by_speaker.values())
        seconds = [round(sum(pieces[n].end - pieces[n].start for n in own)) for own in groups]
        runs = split_by_size(seconds, round(BATCH_SECONDS))
        for run in progress(runs, len(runs), "audio"):
            numbers = [number for group in run for number in groups[group]]
            batch = [pieces[number] for number in numbers]
            features, speakers = self.piece_features(batch, executor), [p.speaker for p in batch]
            yield numbers, self.held(features, speakers, conditions, executor)


def open_sounds(
    recordings: Sequence[Audio],
    sample_rate: int,
    channel: str,
    check: Callable[[int, str], None] = lambda rate, name: None,
) -> list[Sound]:
    """Open files or samples. One error lists all that cannot be opened, or fail the check."""
    sounds: list[Sound] = []
    problems: list[str] = []
    for audio in recordings:
        with noting(problems):
            sounds.append(sound := Sound.of(audio, sample_rate, channel))
            check(sound.rate, sound.name)
    refuse(problems, UNUSABLE)
    return sounds


def _front_end_of(kind: FeatureKind, given: str, directory: Path) -> FrontEnd:
    if not kind.sample_rate:
        raise UserError(
            f"{directory} was made on another tool's features. Use steps/decode.sh with those."
        )
    if not given and split_normalisation(kind.front_end)[0] not in FRONT_ENDS:
        raise UserError(
            f"{directory} needs your own front end, {kind.front_end}. Give it as --front-end."
        )
    method = split_normalisation(kind.front_end)[1]
    front_end = replace(front_end_named(given or kind.front_end), normalise=method)
    options = {k: v for k, v in kind.options.items() if k in vars(front_end) and k != "hook"}
    front_end = replace(front_end, **options)
    kind.require_same(
        replace(kind, front_end=front_end.label, options=front_end.settings), directory, given
    )
    return front_end
