"""This module holds the options of phoneme models and templates. It loads without numpy."""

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
    frames: Annotated[int, "Compute a similarity from this many frames.", Limits(1, 50)] = 10
    parts: Annotated[int, "Split each phoneme into this many units, in time.", Limits(1, 10)] = 3
    shrinkage: Annotated[
        float, "Shrink the covariance towards its diagonal by this share.", Limits(0.001, 1)
    ] = 0.1
    sharpness: Annotated[float, "Scale the log likelihoods by this.", Limits(0.001, 100)] = 0.5
    silence: Annotated[str, "Treat this label as silence."] = "sil"


@dataclass(frozen=True)
class TemplateOptions:
    method: Annotated[Literal["msm", "rc", "tc", "rctc"], "Use msm, rc, tc or rctc."] = "rctc"
    best: Annotated[int, "For msm, keep this many similarities per frame.", Limits(1, 1000)] = 6
    threshold: Annotated[float, "Require this similarity in a region.", Limits(0.001, 0.999)] = 0.45
    variance_prior: Annotated[
        float, "For rc, smooth each word's variances with this many tokens.", Limits(0.001, 1e6)
    ] = 100.0
    targets_per_second: Annotated[
        float, "Keep this many TC targets per second of a word.", Limits(1, 1000)
    ] = 50.0
    tc_weight: Annotated[float, "For rctc, give TC's score this weight.", Limits(0, 1)] = 0.5
