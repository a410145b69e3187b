"""This module is the Python API, which recognises audio without a data directory."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from icefall_ext.audio.filters import resampled
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.data.utterance import LONGEST_UTTERANCE, Recording, Utterance
from icefall_ext.decoding.decode_dir import read_model_and_graph
from icefall_ext.decoding.options import REMEMBERED, DecodeOptions, Passes, Weights
from icefall_ext.decoding.recognition import Decoder, usual_passes
from icefall_ext.features.dataset import Dataset
from icefall_ext.features.extraction import dither
from icefall_ext.features.front_end import split_normalisation
from icefall_ext.features.front_ends import FRONT_ENDS, FrontEnd, front_end_named
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.store import HeldFeatures
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.options import FmllrOptions
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import read_json
from icefall_ext.search.options import SearchOptions


class ModelFrontEnd:
    """This class computes a model's features from audio, as they were computed in training."""

    def __init__(
        self, model: AcousticModel, directory: Path, front_end: str, resample: bool
    ) -> None:
        self._model, self._directory, self._resample = model, directory, resample
        self._front_end = _front_end_of(model.features, front_end, directory)
        self.sample_rate = model.features.sample_rate
        self._extractor = self._front_end.extractor(self.sample_rate)

    def features(self, samples: ArrayLike, sample_rate: int, name: str) -> np.ndarray:
        signal = np.asarray(samples)
        if signal.ndim != 1 or not (signal.dtype.kind == "f" or signal.dtype == np.int16):
            raise UserError(
                f"{name} must be one channel of floats or int16, not {signal.dtype} {signal.shape}."
            )
        if not np.isfinite(signal).all() or len(signal) > LONGEST_UTTERANCE * sample_rate:
            raise UserError(f"{name} must be finite, and last at most {LONGEST_UTTERANCE:.0f} s.")
        if signal.dtype.kind == "f" and np.abs(signal).max(initial=0) > 100:
            raise UserError(f"{name} is far beyond full scale. Divide it by 32768, or pass int16.")
        scale = FULL_SCALE if signal.dtype.kind == "f" else 1
        signal = signal.astype(np.float32) * np.float32(scale)
        if sample_rate != self.sample_rate:
            if not self._resample:
                raise UserError(
                    f"{name} is at {sample_rate} Hz, and the model at {self.sample_rate} Hz. "
                    "Give --resample true (resample=True)."
                )
            signal = resampled(signal, sample_rate, self.sample_rate)
        batch = Ragged.of([signal])
        dither(batch, self._front_end.dither, 0, [""])
        return self._extractor(batch).values

    def file_features(self, files: Sequence[Path], channel: str) -> list[np.ndarray]:
        features, problems = [], []
        for path in console.progress(files, len(files), "features"):
            recording = Recording("", "file", str(path))
            try:
                samples = load_samples(Utterance("", recording, ""), channel) / FULL_SCALE
                features.append(self.features(samples, recording.rate, str(path)))
            except UserError as error:
                problems.append(str(error))
        refuse(problems, "these files cannot be recognised:")
        return features

    def dataset(
        self, features: Sequence[np.ndarray], same_speaker: bool, conditions: dict[str, str]
    ) -> Dataset:
        utterances = [
            Utterance(str(n), None, "" if same_speaker else str(n), conditions=conditions)
            for n in range(len(features))
        ]
        dim = self._model.stored_dim
        held = HeldFeatures(Ragged.of([f.reshape(-1, dim) for f in features]), self._model.features)
        return Dataset(self._directory, utterances, held, np.arange(len(features)), Executor())


class Recognizer(ModelFrontEnd):
    """``Recognizer("exp/tri1").recognize(samples, 16000)`` returns a list of words.

    The graph is ``graph`` or else the model directory's ``graph/``. The options are those that
    ``steps/decode.sh --remember true`` stored. Without them, the weights come from the model's
    ``tuning/`` if it has one. A model directory never names code to run, so a user's own front end
    has to be given again as ``front_end``.
    """

    def __init__(
        self,
        model_dir: str | Path,
        graph: str | Path | None = None,
        front_end: str = "",
        resample: bool = False,
    ) -> None:
        directory = Path(model_dir)
        model, self._graph = read_model_and_graph(directory, Path(graph or directory / "graph"))
        self._weights, self._passes = _decoding_options(directory, model)
        super().__init__(model, directory, front_end, resample)

    @property
    def pools_speakers(self) -> bool:
        """Return whether the model takes means or fMLLR transforms over a speaker's utterances."""
        fmllr = self._passes.fmllr
        adapts = fmllr is not None and "utterance" not in fmllr.adapt_by
        return adapts or self._model.pipeline.cmvn == "speaker"

    def recognize(self, samples: ArrayLike, sample_rate: int, closed_set: str = "") -> list[str]:
        """Return the words in mono samples, which are floats with full scale at 1, or int16."""
        return self.recognize_all([samples], sample_rate, closed_set)[0]

    def recognize_all(
        self,
        signals: Sequence[ArrayLike],
        sample_rate: int,
        closed_set: str = "",
        same_speaker: bool = False,
    ) -> list[list[str]]:
        """Return the words in each signal.

        With ``same_speaker``, means and fMLLR transforms are estimated on all signals together.
        """
        features = [self.features(samples, sample_rate, "the audio") for samples in signals]
        return self.decode(features, closed_set, same_speaker)

    def decode(
        self, features: Sequence[np.ndarray], closed_set: str, same_speaker: bool
    ) -> list[list[str]]:
        sets = list(self._graph.closed_sets)
        if (sets[1:] or closed_set) and closed_set not in sets:
            raise UserError(
                f"name one of the graph's closed sets: {', '.join(sets) or 'it has none'}."
            )
        if not features:
            return []
        dataset = self.dataset(features, same_speaker, {"closed_set": closed_set})
        decoder = Decoder.prepared(self._model, self._graph, dataset, self._passes, self._weights)
        return decoder.recognise(self._weights)[0].spelled(self._graph.words)


def _decoding_options(directory: Path, model: AcousticModel) -> tuple[Weights, Passes]:
    """Return the options that ``decode.sh --remember true`` stored, or else the defaults."""
    if not (path := directory / REMEMBERED).is_file():
        tuning = directory / "tuning"
        weights = DecodeOptions(weights=tuning if tuning.is_dir() else None).chosen_weights()
        return weights, usual_passes(model)
    stored, fmllr = read_json(path), None
    if stored["adapt"] == "true" or (stored["adapt"] == "auto" and model.is_speaker_adapted):
        fields = tuple(stored["adapt_by"])
        pruning = {name: stored.get(name, 0) for name in ("adapt_beam", "adapt_max_active")}
        fmllr = FmllrOptions(fields, stored["fmllr_prior"], stored["silence_weight"], **pruning)
    return Weights.read(path), Passes(SearchOptions(stored["beam"], stored["max_active"]), fmllr)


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
