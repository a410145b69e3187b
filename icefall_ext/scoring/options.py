"""The options of scoring. Light to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.models.options import TuningOptions
from icefall_ext.pipeline.files import read_json
from icefall_ext.pipeline.options import Limits, Seed

COUNTS = "counts.tsv"
LABELS = "scores.json"
PER_UTT = "per_utt"
WORST = "worst.json"
CONFUSIONS = "confusions.tsv"
PhoneOrder = Annotated[int, "of the n-gram model of phones; 0 for none", Limits(0, 3)]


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
    unit: Annotated[Literal["word", "phone"], "what the transcripts hold: word or phone"] = "word"
    seed: Seed = 0


@dataclass(frozen=True)
class PhoneTuningOptions(TuningOptions):
    lm_weights: Annotated[tuple[float, ...], "to try", Limits(0, 1000)] = (4, 7, 11, 16)
    penalties: Annotated[tuple[float, ...], "to try", Limits(-100, 100)] = (-1, 0, 1)
    loop_weights: Annotated[
        tuple[float, ...], "to try where all phones are equally likely", Limits(0, 1000)
    ] = (2, 4, 6, 9, 13)
    order: PhoneOrder = 2


def loop_dir(decode_dir: Path) -> Path:
    """Where the same phones were recognised without the n-gram model."""
    return decode_dir.with_name(f"{decode_dir.name}_loop")


def data_of(decode_dir: Path) -> Path:
    """The data directory that it was scored on."""
    return decode_dir / read_json(decode_dir / LABELS)["data"]
