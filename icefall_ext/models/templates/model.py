"""Word templates and their phoneme models make a whole recogniser, stored in one directory."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from icefall_ext.features.dataset import Dataset
from icefall_ext.models.templates.model_speech import ModelSpeech
from icefall_ext.models.templates.options import (
    FORMAT_VERSION,
    TEMPLATES,
    TemplateOptions,
    files_of,
)
from icefall_ext.models.templates.phonemes import PhonemeModels, spliced_frames
from icefall_ext.models.templates.regions import RegionCount, Regions, TargetCongruence
from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.files import read_versioned, write_json

STAGES: dict[str, Any] = {"msm": ModelSpeech, "rc": RegionCount, "tc": TargetCongruence}
LONGEST_TOKEN = 3000  # frames; warping takes time and memory by their square


@dataclass(frozen=True)
class Templates:
    phonemes: PhonemeModels
    options: TemplateOptions
    words: list[str]
    msm: ModelSpeech | None = None
    rc: RegionCount | None = None
    tc: TargetCongruence | None = None

    @classmethod
    def train(
        cls, dataset: Dataset, phonemes: PhonemeModels, options: TemplateOptions
    ) -> "Templates":
        """Train a template for each different transcript."""
        _require_short(dataset)
        refuse([u.id for u in dataset.utterances if not u.words], "these transcripts are empty:")
        frames, by_word = spliced_frames(dataset, phonemes.options), defaultdict(list)
        parts = frames.map(lambda shard: phonemes.similarities(frames[shard]))
        tokens = (token for part in parts for token in part)
        for utterance, token in zip(dataset.utterances, tokens, strict=True):
            by_word[" ".join(utterance.words)].append(token)
        words = sorted(by_word)
        own = [by_word[word] for word in words]
        if options.method == "msm":
            return cls(phonemes, options, words, ModelSpeech.train(own, options))
        regions = [[Regions.of(token, options.threshold) for token in word] for word in own]
        seconds = dataset.kind.frame_shift * np.array([np.mean([*map(len, word)]) for word in own])
        rc, tc = None, None
        if options.method != "tc":
            rc = RegionCount.train(regions, len(phonemes.units), options)
        if options.method != "rc":
            tc = TargetCongruence.train(regions, seconds, options)
        return cls(phonemes, options, words, rc=rc, tc=tc)

    @property
    def stages(self) -> dict[str, ModelSpeech | RegionCount | TargetCongruence]:
        return {name: stage for name in STAGES if (stage := getattr(self, name))}

    @property
    def parameters(self) -> np.ndarray:
        """Return the number of parameters of each word."""
        return np.asarray(sum(stage.parameters for stage in self.stages.values()))

    def scores(self, token: np.ndarray) -> np.ndarray:
        """Return each word's score. RC's and TC's are standardised over the words, and weighted."""
        if self.msm:
            return self.msm.scores(token)
        regions, total = Regions.of(token, self.options.threshold), np.zeros(len(self.words))
        weight = {"rc": 0.0, "tc": 1.0}.get(self.options.method, self.options.tc_weight)
        for stage, share in ((self.rc, 1 - weight), (self.tc, weight)):
            if stage:
                scores = stage.scores(regions)
                total += share * (scores - scores.mean()) / max(scores.std(), 1e-12)
        return total

    def recognise(self, dataset: Dataset) -> Sequence[str]:
        _require_short(dataset)
        frames = spliced_frames(dataset, self.phonemes.options)

        def work(shard: range) -> list[str]:
            tokens = self.phonemes.similarities(frames[shard])
            return [self.words[np.argmax(self.scores(token))] for token in tokens]

        return [word for part in frames.map(work, "decoding") for word in part]

    def write(self, directory: Path) -> None:
        self.phonemes.write(directory)
        description, archive = files_of(directory, TEMPLATES)
        stored = {"options": asdict(self.options), "words": self.words, "stages": [*self.stages]}
        write_json(description, {"format_version": FORMAT_VERSION, **stored})
        arrays = {
            f"{n}.{k}": v for n, stage in self.stages.items() for k, v in asdict(stage).items()
        }
        write_arrays(archive, arrays)

    @classmethod
    def read(cls, directory: Path) -> "Templates":
        description, archive = files_of(directory, TEMPLATES)
        stored = read_versioned(description, "templates", FORMAT_VERSION, "Train them first.")
        arrays, options = read_arrays(archive), TemplateOptions(**stored["options"])
        stages = {
            name: STAGES[name](*(arrays[f"{name}.{own.name}"] for own in fields(STAGES[name])))
            for name in stored["stages"]
        }
        return cls(PhonemeModels.read(directory), options, stored["words"], **stages)


def _require_short(dataset: Dataset) -> None:
    refuse(
        [dataset.utterances[item].id for item in np.flatnonzero(dataset.lengths > LONGEST_TOKEN)],
        f"templates are for isolated words of at most {LONGEST_TOKEN} frames. These are longer:",
    )
