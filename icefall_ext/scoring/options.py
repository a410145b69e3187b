"""The options of scoring. Light to import."""

from dataclasses import dataclass
from typing import Annotated, Literal

from icefall_ext.pipeline.options import Seed

LABELS = "scores.json"
WORST = "worst.json"


@dataclass(frozen=True)
class ScoreOptions:
    costs: Annotated[
        Literal["htk", "nist", "levenshtein"],
        "align as htk (HResults), nist (sclite) or levenshtein",
    ] = "htk"
    system: Annotated[str, "its name in the results (default: SYSTEM of exp/SYSTEM_TRAIN)"] = ""
    features: Annotated[str, "the features' (default: the front end's)"] = ""
    train: Annotated[str, "the training set's (default: TRAIN of that, or train)"] = ""
    test: Annotated[str, "the test set's, where cuts have no 'test' (default: the folder's)"] = ""
    by: Annotated[tuple[str, ...], "conditions that make up the column 'test' instead"] = ()
    seed: Seed = 0
