"""The options of scoring and the names of its files. This module loads no numpy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from icefall_ext.models.options import TuningOptions
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json
from icefall_ext.pipeline.options import Limits, Seed

ALTERNATIVES = "alternatives.npz"
COUNTS = "counts.tsv"
LABELS = "scores.json"
SERIES = ("noise", "process")  # the labels that only some results have
PER_UTT = "per_utt"
WORST = "worst.json"
CONFUSIONS = "confusions.tsv"
Weights = tuple[float, ...]
PhoneOrder = Annotated[int, "The order of the phone n-gram model. 0 means none.", Limits(0, 3)]


@dataclass(frozen=True)
class ScoreOptions:
    costs: Annotated[
        Literal["htk", "nist", "levenshtein"],
        "Align with the edit costs of htk (HResults), nist (sclite) or levenshtein.",
    ] = "htk"
    system: Annotated[str, "The system's name. The default is SYSTEM of exp/SYSTEM_TRAIN."] = ""
    features: Annotated[str, "The features' name in the results. The default is the model's."] = ""
    train: Annotated[str, "The training set's name. The default is TRAIN of exp/SYSTEM_TRAIN."] = ""
    test: Annotated[
        str, "The test set's name, if the cuts give none. The default is the data directory's."
    ] = ""
    noise: Annotated[str, "The masker's name in the results. Give it for its clean test too."] = ""
    process: Annotated[str, "The name in the results of the process, such as a hearing aid."] = ""
    by: Annotated[tuple[str, ...], "Conditions whose values name the test sets instead."] = ()
    unit: Annotated[Literal["word", "phone"], "The transcripts' unit: word or phone."] = "word"
    seed: Seed = 0


@dataclass(frozen=True)
class PhoneTuningOptions(TuningOptions):
    lm_weights: Annotated[Weights, "LM weights to try.", Limits(0, 1000)] = (4, 7, 11, 16)
    penalties: Annotated[Weights, "Insertion penalties to try.", Limits(-100, 100)] = (-1, 0, 1)
    loop_weights: Annotated[
        Weights, "LM weights to try where all phones are equally likely.", Limits(0, 1000)
    ] = (2, 4, 6, 9, 13)
    order: PhoneOrder = 2


def loop_dir(decode_dir: Path) -> Path:
    """Return the directory in which the same phones were recognised without the n-gram model."""
    return decode_dir.with_name(f"{decode_dir.name}_loop")


def read_labels(decode_dir: Path) -> dict[str, Any]:
    """Return the contents of scores.json, with empty values for what older files lack."""
    if not (decode_dir / LABELS).is_file():
        raise UserError(f"{decode_dir} is not scored. Run steps/score.sh.")
    return {"noise": "", "process": "", "noises": [], **read_json(decode_dir / LABELS)}


def data_of(decode_dir: Path) -> Path:
    """Return the data directory on which a decode directory was scored."""
    return decode_dir / read_labels(decode_dir)["data"]
