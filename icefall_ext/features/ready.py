"""Take the features of a data directory from a folder of HTK files that mirrors the corpus."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.data import loading
from icefall_ext.data.mirrors import counterparts
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.htk import read_htk
from icefall_ext.features.htk_kinds import with_own_deltas
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.normalisation import normalised
from icefall_ext.features.origins import audio_origins
from icefall_ext.features.user import drops_frames, is_too_long
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.fingerprints import is_audio

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import FeatureFolder

_BESIDE_FEATURES = (".lab", ".rec", ".txt", ".vad", ".log")


def _may_be_features(path: str) -> bool:
    return not is_audio(path) and not path.lower().endswith(_BESIDE_FEATURES)


class ReadyFeatures:
    """Iterating yields each utterance's id and features. After that, ``kind`` is complete."""

    def __init__(self, utterances: Sequence[Utterance], options: "FeatureFolder") -> None:
        loading.refuse_unusable(loading.probe_all(utterances))
        self._utterances, self._options = utterances, options
        self.paths = counterparts(options.folder, utterances, _may_be_features)
        self.origins = audio_origins(utterances)
        self._first = self.paths[utterances[0].audio.source]
        matrix, shift, kind = read_htk(self._first)
        self._format = matrix.shape[1], shift, kind
        kind = with_own_deltas(kind) if options.has_deltas else kind
        rate = utterances[0].audio.rate
        self.kind = FeatureKind(options.label, {"kind": kind}, rate, shift, kind)

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        shift, problems, seconds, frames = self.kind.frame_shift, [], [], []
        has_segments = False
        for utterance in self._utterances:
            whole = utterance.audio.num_samples / utterance.audio.rate
            try:
                matrix = self._read(self.paths[utterance.audio.source], whole)
            except UserError as error:
                problems.append(str(error))
                continue
            seconds.append(whole)
            frames.append(len(matrix))
            if utterance.seconds < whole - shift:
                has_segments, end = True, utterance.start + utterance.seconds
                matrix = matrix[round(utterance.start / shift) : round(end / shift)]
            yield utterance.id, normalised(Ragged.of([matrix]), self._options.normalise).values
        refuse(problems, f"{len(problems)} files in {self._options.folder} are unusable:")
        self.kind = self.kind.with_dropping(drops_frames(seconds, frames, shift))
        if has_segments:
            self.kind.require_all_frames(self._options.folder, "cut utterances out of them")

    def _read(self, path: str, seconds: float) -> np.ndarray:
        matrix, shift, kind = read_htk(path)
        if (matrix.shape[1], shift, kind) != self._format:
            raise UserError(f"{path} differs from {self._first} in kind, size or frame shift.")
        if is_too_long(len(matrix) * shift, seconds):
            raise UserError(f"{path} has {len(matrix)} frames for {seconds:.2f} s of audio.")
        return matrix
