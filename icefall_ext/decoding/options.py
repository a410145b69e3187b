"""This module holds the options of decoding. It loads without numpy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from icefall_ext.models.options import DEFAULT_LM_WEIGHT, WEIGHTS, FmllrOptions
from icefall_ext.pipeline.files import read_json
from icefall_ext.pipeline.options import Limits
from icefall_ext.search.options import SearchOptions

REMEMBERED = "decode_options.json"  # in a model directory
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
class DecodeOptions:
    weights: Annotated[Path | None, "Use the weights that steps/tune_weights.sh wrote here."] = None
    lm_weight: Annotated[float | None, "Use this language model weight (else tuned, or 12)."] = None
    word_ins_penalty: Annotated[float | None, "Add this cost per word (else tuned, or 0)."] = None
    variant: Annotated[
        Literal["likeliest", "known"], "Decode with the 'likeliest' or the 'known' gender's model."
    ] = "likeliest"
    oracle: Annotated[bool, "Also decode with Kaldi's 33 weight settings, into oracle/."] = False
    nbest: Annotated[
        Annotated[int, "", Limits(1, 1000)] | None,
        f"With k2, list this many hypotheses each (else {NBEST}).",
    ] = None
    lattice_beam: Annotated[
        Annotated[float, "", Limits(0.01, 1000)] | None,
        f"With k2, prune lattices to this beam (else {LATTICE_BEAM:g}).",
    ] = None

    def chosen_weights(self) -> Weights:
        """Return the weights that were given, or else the tuned ones, or else the defaults."""
        tuned = Weights.read(self.weights / WEIGHTS) if self.weights else Weights()
        return Weights(
            tuned.lm_weight if self.lm_weight is None else self.lm_weight,
            tuned.word_penalty if self.word_ins_penalty is None else self.word_ins_penalty,
        )
