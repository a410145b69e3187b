"""This module holds the options of training and tuning. It loads without numpy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from icefall_ext.features.options import FeatureOptions, Normalisation
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Limits, Seed, flag_of

LIKELIHOODS = "log_likelihood.tsv"  # in a model directory
WEIGHTS = "weights.json"  # in a tuning directory
# In a decode directory.
HYPOTHESES, DECODE_FACTS = "hyp.txt", "decode.json"
DEFAULT_LM_WEIGHT = 12.0

Iterations = tuple[int, ...]
VarianceFloor = Annotated[float, "Floor variances at this share of the global one.", Limits(0, 1)]
BoostSilence = Annotated[float, "Scale silence's likelihood by this to align.", Limits(0.01, 100)]
DeltaWindows = Annotated[
    tuple[int, ...], "Add deltas over this many frames each side, per order.", Limits(1, 50)
]
Count = Annotated[int, "", Limits(1, 10**6)]


def model_files(model: Path) -> list[Path]:
    return [model / "model.json", model / "model.npz"]


def tandem_files(network: Path) -> list[Path]:
    return [network / "tandem.json", network / "tandem.npz"]


@dataclass(frozen=True)
class FlatStartOptions(FeatureOptions):
    tandem: Annotated[Path | None, "Apply this network from steps/train_tandem.sh first."] = None
    tandem_dim: Annotated[int, "Keep this many of its principal components.", Limits(1, 1000)] = 24
    init_segments: Annotated[Path | None, "Start from the labelled phones in this CTM."] = None


@dataclass(frozen=True)
class WordOptions(FlatStartOptions):
    cmvn: Normalisation = "none"
    variance_floor: VarianceFloor = 0.01
    gaussians_per_state: Annotated[int, "End 'grow' at this many Gaussians.", Limits(1, 1024)] = 8
    lda_dim: Annotated[int, "End with LDA to this dimension, unless it is 0.", Limits(0, 1000)] = 0
    lda_context: Annotated[int, "Splice this many frames each side for LDA.", Limits(0, 50)] = 0


@dataclass(frozen=True)
class EmOptions:
    num_iters: Annotated[int, "Train for this many iterations.", Limits(1, 1000)] = 35
    max_iter_inc: Annotated[int, "Add Gaussians up to this iteration.", Limits(1, 1000)] = 25
    training: Annotated[Literal["viterbi", "baum-welch"], "Use viterbi or baum-welch."] = "viterbi"
    realign_iters: Annotated[Iterations, "Realign at these iterations."] = (10, 22)
    boost_silence: BoostSilence = 1.0
    power: Annotated[float, "Allot Gaussians by occupancy to this power.", Limits(0, 1)] = 0.25
    min_count: Annotated[float, "Require this many frames per Gaussian.", Limits(1, 1e6)] = 50.0
    variance_floor: VarianceFloor = 0.001
    variance_smoothing: Annotated[
        float, "Add this many frames of the average variance to each Gaussian.", Limits(0, 1e6)
    ] = 20.0


@dataclass(frozen=True)
class MonoOptions(FlatStartOptions, EmOptions):
    num_iters: Annotated[int, "Train for this many iterations.", Limits(1, 1000)] = 40
    max_iter_inc: Annotated[int, "Add Gaussians up to this iteration.", Limits(1, 1000)] = 30
    realign_iters: Annotated[Iterations, "Realign at these iterations."] = (
        *range(1, 9),
        *(10, 12, 15, 21, 28, 35),
    )
    totgauss: Annotated[int, "Use at most this many Gaussians in all.", Limits(1, 10**6)] = 1000
    flat_iters: Annotated[int, "Begin with this many Baum-Welch passes.", Limits(0, 1000)] = 4


@dataclass(frozen=True)
class TreeOptions(EmOptions):
    questions: Annotated[Path | None, "Ask about this file's phone sets, one on each line."] = None
    split_threshold: Annotated[
        Annotated[float, "", Limits(0, 1e9)] | None,
        "Split a leaf only if the log likelihood gains this much. The default falls from 1000 for "
        "40 minutes of speech to 300 for 133 minutes or more.",
    ] = None
    min_leaf_count: Annotated[float, "Require this many frames in a leaf.", Limits(1, 1e9)] = 20.0

    def least_gain(self, frames: float) -> float:
        """Return the threshold for a split. In a small corpus, a leaf soon fits a few speakers."""
        if self.split_threshold is not None:
            return self.split_threshold
        return min(max(2.4e8 / frames, 300), 1000)


@dataclass(frozen=True)
class DeltasOptions(TreeOptions):
    cmvn: Annotated[
        Literal["speaker", "utterance", "none"] | None,
        "Remove the mean by speaker, utterance or none. The default is as in <ali>.",
    ] = None
    norm_vars: Annotated[bool | None, "Normalise variances. The default is as in <ali>."] = None
    delta_windows: DeltaWindows = (2, 2)


@dataclass(frozen=True)
class LdaOptions(DeltasOptions):
    delta_windows: Annotated[tuple[int, ...], "Add deltas before splicing.", Limits(1, 50)] = ()
    left_context: Annotated[int, "Splice on this many earlier frames.", Limits(0, 50)] = 4
    right_context: Annotated[int, "Splice on this many later frames.", Limits(0, 50)] = 4
    dim: Annotated[int, "Keep at most this many dimensions after LDA.", Limits(1, 1000)] = 40
    mllt_iters: Annotated[Iterations, "Estimate MLLT at these iterations."] = (2, 5, 12)


@dataclass(frozen=True)
class FmllrOptions:
    adapt_by: Annotated[tuple[str, ...], "Group fMLLR transforms by these fields."] = ("speaker",)
    fmllr_prior: Annotated[float, "Give fMLLR a prior of this many frames.", Limits(1, 1e9)] = 40.0
    silence_weight: Annotated[float, "Weight silence frames by this in fMLLR.", Limits(0, 1)] = 0.0
    # How a decoder prunes the passes that estimate the transforms. With 0, it chooses.
    adapt_beam: float = field(default=0.0, kw_only=True)
    adapt_max_active: int = field(default=0, kw_only=True)


@dataclass(frozen=True)
class FmllrChanges:
    """A model adapts with the options that it was trained with, but for those given here."""

    adapt_by: Annotated[
        tuple[str, ...] | None, "Group fMLLR transforms by these fields (else as in training)."
    ] = None
    fmllr_prior: Annotated[
        Annotated[float, "", Limits(1, 1e9)] | None,
        "Give fMLLR a prior of this many frames (else as in training, or 40).",
    ] = None
    silence_weight: Annotated[
        Annotated[float, "", Limits(0, 1)] | None,
        "Weight silence frames by this in fMLLR (else as in training, or 0).",
    ] = None

    def for_model(self, history: Sequence[dict[str, Any]]) -> FmllrOptions:
        """Return the options for the model that these training stages made."""
        options = FmllrOptions()
        for used in (stage["options"] for stage in history if stage["method"] == "sat"):
            groups = tuple(used["adapt_by"])
            options = FmllrOptions(groups, used["fmllr_prior"], used["silence_weight"])
        return replace(options, **{k: v for k, v in vars(self).items() if v is not None})


@dataclass(frozen=True)
class SatOptions(FmllrOptions, TreeOptions):
    power: Annotated[float, "Allot Gaussians by occupancy to this power.", Limits(0, 1)] = 0.2
    fmllr_iters: Annotated[Iterations, "Estimate fMLLR at these iterations."] = (4, 12)


@dataclass(frozen=True)
class VariantOptions:
    by: Annotated[str, "Give each value of this field its own Gaussians."] = "gender"
    num_iters: Annotated[int, "Train for this many iterations.", Limits(1, 1000)] = 4
    prior: Annotated[float, "Give MAP a prior of this many frames.", Limits(1, 1e9)] = 10.0


@dataclass(frozen=True)
class MmiOptions:
    num_iters: Annotated[int, "Train for this many iterations.", Limits(1, 100)] = 4
    acoustic_scale: Annotated[float, "Scale all log likelihoods by this.", Limits(0.001, 1)] = 0.2
    boost: Annotated[float, "Boost denominator paths by this per wrong frame.", Limits(0, 10)] = 0.0
    lm_weight: Annotated[float, "Weight the grammar by this.", Limits(0, 1000)] = DEFAULT_LM_WEIGHT
    tau: Annotated[float, "Use this many frames for I-smoothing.", Limits(0, 1e6)] = 50.0


@dataclass(frozen=True)
class VtsOptions:
    exponent: Annotated[
        float,
        "Let speech and noise add in their powers to this: 0.5 adds magnitudes.",
        Limits(0.1, 2),
    ] = 0.5
    num_iters: Annotated[int, "Estimate each noise in this many iterations.", Limits(0, 100)] = 3
    gaussians: Annotated[
        int, "Estimate it with a mixture of this many Gaussians.", Limits(2, 4096)
    ] = 64
    edge_frames: Annotated[
        int,
        "Start from the noise in this many frames at each end, which must be pauses. "
        "With 0, start from the quietest frames.",
        Limits(0, 1000),
    ] = 0
    variance_scale: Annotated[
        float, "Scale the noise's estimated variances by this.", Limits(0.1, 10)
    ] = 0.75
    degrees_of_freedom: Annotated[
        float,
        "Score with Student's t of so many degrees of freedom, which forgives sudden noises. "
        "With 0, score with Gaussians.",
        Limits(0, 1000),
    ] = 30.0
    boost_silence: Annotated[
        float, "Scale silence's likelihood by this, against insertions.", Limits(0.01, 100)
    ] = 1.0


Parts = Annotated[int, "Split each label into this many classes, in time.", Limits(1, 20)]


@dataclass(frozen=True)
class TandemOptions:
    hidden_units: Annotated[int, "Use this many hidden units.", Limits(1, 10_000)] = 1000
    parts: Parts = 3
    time_constant: Annotated[float, "Normalise over this many seconds.", Limits(0.1, 1e6)] = 2.0
    delta_windows: DeltaWindows = (2, 2)
    num_epochs: Annotated[int, "Train for at least this many epochs.", Limits(1, 1000)] = 3
    learning_rate: Annotated[float, "Start at this learning rate.", Limits(1e-6, 0.1)] = 0.003
    weight_decay: Annotated[float, "Use this weight decay in AdamW.", Limits(0, 5)] = 0.1
    temperature: Annotated[float, "Give the softmax this temperature.", Limits(0.1, 100)] = 1.5
    posterior_floor: Annotated[float, "Add this before the logarithm.", Limits(1e-12, 1)] = 0.02
    max_frames: Annotated[int, "Sample this many frames, of 1 kB each.", Limits(100, 10**8)] = 10**6
    seed: Seed = 0


@dataclass(frozen=True)
class SelectionOptions:
    num_filters: Annotated[int, "Select this many filters.", Limits(1, 500)] = 80
    substitutions: Annotated[int, "Try this many random filters.", Limits(0, 10**6)] = 5000
    temporal_hz: Annotated[
        tuple[float, ...], "Draw temporal modulations from LOW,HIGH, in Hz.", Limits(0.5, 50)
    ] = (2, 50)
    cycles_per_band: Annotated[
        tuple[float, ...], "Draw spectral modulations from LOW,HIGH.", Limits(0.005, 0.5)
    ] = (0.015, 0.13)
    parts: Parts = 3
    max_frames: Annotated[int, "Sample at most this many frames.", Limits(100, 10**7)] = 40_000
    seed: Seed = 0

    def __post_init__(self) -> None:
        for name in ("temporal_hz", "cycles_per_band"):
            if len(limits := getattr(self, name)) != 2 or limits[0] > limits[1]:
                raise UserError(
                    f"{flag_of(name)} takes the lowest and the highest, as in LOW,HIGH."
                )


@dataclass(frozen=True)
class TuningOptions:
    folds: Annotated[int, "Split the speakers into this many folds.", Limits(2, 1000)] = 5
    runs: Annotated[int, "Hold out this many of the folds in turn.", Limits(1, 1000)] = 1
    max_hours: Annotated[float, "Use at most this many hours of speech.", Limits(0.001, 1e6)] = 1.0
    lm_weights: Annotated[
        tuple[float, ...], "Try these language model weights.", Limits(0, 1000)
    ] = (6, 9, 12, 16, 20, 25, 32)
    penalties: Annotated[
        tuple[float, ...], "Try these word insertion penalties.", Limits(-100, 100)
    ] = (-1, 0, 1, 2)
    seed: Seed = 0
