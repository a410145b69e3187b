"""The options and the files of phoneme models and templates. Light to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.features.options import Normalisation
from icefall_ext.pipeline.options import Limits

FORMAT_VERSION = 1
PHONEMES, TEMPLATES = "phonemes", "templates"


def files_of(directory: Path, name: str) -> list[Path]:
    return [directory / f"{name}.json", directory / f"{name}.npz"]


@dataclass(frozen=True)
class PhonemeOptions:
    cmvn: Normalisation = "none"
    frames: Annotated[int, "consecutive frames behind a similarity", Limits(1, 50)] = 10
    parts: Annotated[int, "units per phoneme, in equal parts of its time", Limits(1, 10)] = 3
    shrinkage: Annotated[
        float, "share of the covariance that is taken from its diagonal", Limits(0.001, 1)
    ] = 0.1
    sharpness: Annotated[float, "factor on the log likelihoods", Limits(0.001, 100)] = 0.5
    silence: Annotated[str, "the label of pauses"] = "sil"


@dataclass(frozen=True)
class TemplateOptions:
    method: Annotated[Literal["msm", "rc", "tc", "rctc"], "msm, rc, tc or rctc"] = "rctc"
    best: Annotated[int, "msm: similarities kept per frame", Limits(1, 1000)] = 6
    threshold: Annotated[float, "rc, tc: least similarity in a region", Limits(0.001, 0.999)] = 0.45
    variance_prior: Annotated[
        float, "rc: tokens of the pooled variance in each word's", Limits(0.001, 1e6)
    ] = 100.0
    targets_per_second: Annotated[float, "tc: of a word's duration", Limits(1, 1000)] = 50.0
    tc_weight: Annotated[float, "rctc: of TC's score beside RC's", Limits(0, 1)] = 0.5
