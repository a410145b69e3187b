"""Recognisers that a threshold experiment trains and tests many times, on stimuli in memory."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.utterance import Utterance
from icefall_ext.decoding.options import Weights
from icefall_ext.decoding.recognition import Decoder, usual_passes
from icefall_ext.features.dataset import Dataset
from icefall_ext.features.extraction import Extraction, write_features
from icefall_ext.features.store import HeldFeatures
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph_dir import DecodingGraph, structure_digest
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.models.acoustic import AcousticModel, training_stage
from icefall_ext.models.gmm.stages import train_stage
from icefall_ext.models.gmm.whole_word import Schedule
from icefall_ext.models.options import WordOptions
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.search.options import SearchOptions

Recognise = Callable[[Dataset], list[list[str]]]  # returns each utterance's words


@dataclass
class WordLearner:
    """This learner trains whole-word models, as steps/train_words.sh does."""

    extraction: Extraction
    lang_dir: Path
    schedule: Schedule
    options: WordOptions
    executor: Executor
    is_trained = True

    def __post_init__(self) -> None:
        self._lang = Lang.read(self.lang_dir)
        self._graphs: dict[str, DecodingGraph] = {}  # by the models' structure

    def hear(self, stimuli: Sequence[Utterance]) -> Dataset:
        """Return the stimuli with their features."""
        extraction = self.extraction.of(stimuli)
        features = Ragged.of([matrix for _, matrix in extraction])
        held = HeldFeatures(features, extraction.kind)
        return Dataset(Path("stimuli"), list(stimuli), held, np.arange(len(stimuli)), self.executor)

    def train(self, stimuli: Sequence[Utterance]) -> Recognise:
        return self._recogniser(self._word_models(self.hear(stimuli)), self._lang, self.lang_dir)

    def _word_models(self, dataset: Dataset) -> AcousticModel:
        options = self.options
        if dataset.kind.has_deltas:
            options = replace(options, delta_windows=())
        transcripts = self._lang.numbered(u.words for u in dataset.utterances)
        data = TrainingData(dataset, self._lang, transcripts, SearchOptions(), self.lang_dir)
        return train_stage(training_stage("words", options, self.schedule), data, None).model

    def _recogniser(self, model: AcousticModel, lang: Lang, lang_dir: Path) -> Recognise:
        structure = structure_digest(model.topology, model.tree)
        if structure not in self._graphs:
            self._graphs[structure] = DecodingGraph.compile(
                lang, lang_dir, model.topology, model.tree
            )
        graph, weights = self._graphs[structure], Weights()

        def recognise(dataset: Dataset) -> list[list[str]]:
            decoder = Decoder.prepared(model, graph, dataset, usual_passes(model), weights)
            return decoder.recognise(weights)[0].spelled(graph.words)

        return recognise


@dataclass
class ScriptLearner(WordLearner):
    """This learner has a user's script train each model, as the recipes do for local/systems/."""

    script: Path
    conf: str
    environment: dict[str, str]  # the variables to change for the script

    def train(self, stimuli: Sequence[Utterance]) -> Recognise:
        dataset = self.hear(stimuli)
        with tempfile.TemporaryDirectory() as folder:
            data, start, exp = (Path(folder, name) for name in ("train", "words", "model"))
            write_data_dir(data, stimuli)
            matrices = dataset.stored(range(len(stimuli)))
            named = zip((u.id for u in stimuli), matrices, strict=True)
            write_features(named, data / "feats.ark", data / "feats.ark", data)
            dataset.kind.write(data)
            start.mkdir()
            self._word_models(dataset).write(start)
            done = subprocess.run(
                [self.script.absolute(), data, self.lang_dir, exp, self.conf, start, data],
                env=os.environ | self.environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            console.log(output := done.stdout.decode(errors="replace"))
            if done.returncode:
                raise UserError(f"{self.script} failed:\n{output[-1000:].rstrip()}")
            lang_dir = exp / "lang" if (exp / "lang").is_dir() else self.lang_dir
            return self._recogniser(AcousticModel.read(exp), Lang.read(lang_dir), lang_dir)
