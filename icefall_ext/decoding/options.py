"""This module holds the options of decoding. It loads without numpy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from icefall_ext.models.options import DEFAULT_LM_WEIGHT, WEIGHTS, FmllrChanges, FmllrOptions
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json
from icefall_ext.pipeline.options import Limits
from icefall_ext.search.options import SearchOptions

REMEMBERED = "decode_options.json"  # in a model directory
SEARCH, TRANSFORMS = "search.json", "transforms.npz"  # in a decode directory
LATTICE_BEAM, NBEST = 6.0, 10


class Weights(NamedTuple):
    lm_weight: float = DEFAULT_LM_WEIGHT
    word_penalty: float = 0.0

    @property
    def suffix(self) -> str:
        return f"{self.lm_weight:g}_{float(self.word_penalty)}"

    @classmethod
    def read(cls, path: Path) -> "Weights":
        """Read the two weights from a JSON file, such as a tuning directory's weights.json."""
        stored = read_json(path)
        return cls(stored["lm_weight"], stored["word_penalty"])


class Passes(NamedTuple):
    """This says how a model is decoded, whatever the weights."""

    search: SearchOptions
    fmllr: FmllrOptions | None  # None for one pass, without adaptation


@dataclass(frozen=True)
class DecodingFmllr(FmllrChanges):
    adapt_beam: Annotated[
        Annotated[float, "", Limits(0.01, 1e9)] | None,
        "Prune with this beam to estimate fMLLR (else three quarters of the last pass's).",
    ] = None
    adapt_max_active: Annotated[
        Annotated[int, "", Limits(1, 2**29)] | None,
        "Keep this many states a frame to estimate fMLLR (else a quarter of the last pass's).",
    ] = None


@dataclass(frozen=True)
class WeightOptions:
    weights: Annotated[Path | None, "Use the weights that steps/tune_weights.sh wrote here."] = None
    lm_weight: Annotated[float | None, "Use this language model weight (else tuned, or 12)."] = None
    word_ins_penalty: Annotated[float | None, "Add this cost per word (else tuned, or 0)."] = None
    oracle: Annotated[bool, "Also decode with a sweep of the weights, into oracle/."] = False
    oracle_min_weight: Annotated[int, "The sweep starts at this weight.", Limits(0, 100)] = 7
    oracle_max_weight: Annotated[int, "The sweep ends at this weight.", Limits(0, 100)] = 17
    oracle_penalties: Annotated[
        tuple[float, ...], "The sweep has these penalties.", Limits(-100, 100)
    ] = (0.0, 0.5, 1.0)

    def __post_init__(self) -> None:
        if not self.sweep:
            weights = f"{self.oracle_min_weight} to {self.oracle_max_weight}"
            raise UserError(f"the sweep is empty: it has no penalty, or no weight from {weights}.")

    @property
    def sweep(self) -> list[Weights]:
        weights = range(self.oracle_min_weight, self.oracle_max_weight + 1)
        return [Weights(weight, penalty) for weight in weights for penalty in self.oracle_penalties]

    def chosen_weights(self) -> Weights:
        """Return the weights that were given, or else the tuned ones, or else the defaults.

        With a sweep, those are its middle weight and its penalty nearest to 0.
        """
        usual = Weights()
        if self.weights:
            usual = Weights.read(self.weights / WEIGHTS)
        elif self.oracle:
            middle = (self.oracle_min_weight + self.oracle_max_weight + 1) // 2
            usual = Weights(float(middle), min(self.oracle_penalties, key=abs))
        return Weights(
            usual.lm_weight if self.lm_weight is None else self.lm_weight,
            usual.word_penalty if self.word_ins_penalty is None else self.word_ins_penalty,
        )


@dataclass(frozen=True)
class DecodeOptions(WeightOptions):
    variant: Annotated[
        Literal["likeliest", "known"], "Decode with the 'likeliest' or the 'known' gender's model."
    ] = "likeliest"
    transforms: Annotated[
        Path | None, "Take the fMLLR transforms of this decode directory, and estimate none."
    ] = None
    nbest: Annotated[
        Annotated[int, "", Limits(1, 1000)] | None,
        f"With k2, list this many hypotheses each (else {NBEST}).",
    ] = None
    lattice_beam: Annotated[
        Annotated[float, "", Limits(0.01, 1000)] | None,
        f"With k2, prune lattices to this beam (else {LATTICE_BEAM:g}).",
    ] = None
