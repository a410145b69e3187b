"""The options of training and recognition. Light to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.features.options import FeatureOptions, Normalisation
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Limits, Seed, flag_of

LIKELIHOODS = "log_likelihood.tsv"  # in a model directory
WEIGHTS = "weights.json"  # in a tuning directory
# In a decode directory.
HYPOTHESES, DECODE_FACTS = "hyp.txt", "decode.json"
DEFAULT_LM_WEIGHT = 12.0

Iterations = tuple[int, ...]
VarianceFloor = Annotated[float, "least variance, as a share of the global one", Limits(0, 1)]
BoostSilence = Annotated[float, "factor on silence's likelihood in alignment", Limits(0.01, 100)]
Count = Annotated[int, "", Limits(1, 10**6)]


def model_files(model: Path) -> list[Path]:
    return [model / "model.json", model / "model.npz"]


def tandem_files(network: Path) -> list[Path]:
    return [network / "tandem.json", network / "tandem.npz"]


@dataclass(frozen=True)
class FlatStartOptions(FeatureOptions):
    tandem: Annotated[
        Path | None, "output of steps/train_tandem.sh, to pass the features through"
    ] = None
    tandem_dim: Annotated[int, "most of its principal components to keep", Limits(1, 1000)] = 24
    init_segments: Annotated[Path | None, "CTM of labelled phones to start from"] = None


@dataclass(frozen=True)
class WordOptions(FlatStartOptions):
    cmvn: Normalisation = "none"
    variance_floor: VarianceFloor = 0.01
    gaussians_per_state: Annotated[int, "where the schedule's 'grow' ends", Limits(1, 1024)] = 8
    lda_dim: Annotated[
        int, "after the schedule, project to so many by LDA; 0 for none", Limits(0, 1000)
    ] = 0
    lda_context: Annotated[int, "frames spliced on each side for that", Limits(0, 50)] = 0


@dataclass(frozen=True)
class EmOptions:
    num_iters: Annotated[int, "iterations", Limits(1, 1000)] = 35
    max_iter_inc: Annotated[int, "last iteration that adds Gaussians", Limits(1, 1000)] = 25
    training: Annotated[Literal["viterbi", "baum-welch"], "viterbi or baum-welch"] = "viterbi"
    realign_iters: Annotated[Iterations, "where Viterbi training aligns again"] = (10, 20, 30)
    boost_silence: BoostSilence = 1.0
    power: Annotated[float, "Gaussians go by occupancy to this power", Limits(0, 1)] = 0.25
    min_count: Annotated[float, "frames per Gaussian needed to add one", Limits(1, 1e6)] = 50.0
    variance_floor: VarianceFloor = 0.001
    variance_smoothing: Annotated[
        float, "frames of the average variance added to each Gaussian", Limits(0, 1e6)
    ] = 20.0


@dataclass(frozen=True)
class MonoOptions(FlatStartOptions, EmOptions):
    num_iters: Annotated[int, "iterations", Limits(1, 1000)] = 40
    max_iter_inc: Annotated[int, "last iteration that adds Gaussians", Limits(1, 1000)] = 30
    realign_iters: Annotated[Iterations, "where Viterbi training aligns again"] = (
        *range(1, 11),
        *(12, 14, 16, 18, 20, 23, 26, 29, 32, 35, 38),
    )
    totgauss: Annotated[int, "most Gaussians in all", Limits(1, 10**6)] = 1000
    flat_iters: Annotated[
        int, "first iterations: Baum-Welch with one Gaussian", Limits(0, 1000)
    ] = 4


@dataclass(frozen=True)
class TreeOptions(EmOptions):
    questions: Annotated[Path | None, "sets of phones, one a line; else found by clustering"] = None
    split_threshold: Annotated[float, "least gain in log likelihood of a split", Limits(0, 1e9)] = (
        1000.0
    )
    min_leaf_count: Annotated[float, "least frames in a leaf", Limits(1, 1e9)] = 20.0


@dataclass(frozen=True)
class DeltasOptions(TreeOptions):
    cmvn: Annotated[
        Literal["speaker", "utterance", "none"] | None, "mean removal (default: as the aligner's)"
    ] = None
    norm_vars: Annotated[bool | None, "variance normalisation (default: as the aligner's)"] = None
    delta_windows: Annotated[
        tuple[int, ...], "frames each side for deltas, accelerations, ...", Limits(1, 50)
    ] = (2, 2)


@dataclass(frozen=True)
class LdaOptions(DeltasOptions):
    delta_windows: Annotated[tuple[int, ...], "deltas before splicing", Limits(1, 50)] = ()
    left_context: Annotated[int, "frames spliced on before", Limits(0, 50)] = 4
    right_context: Annotated[int, "frames spliced on after", Limits(0, 50)] = 4
    dim: Annotated[int, "most dimensions after LDA", Limits(1, 1000)] = 40
    mllt_iters: Annotated[Iterations, "where MLLT is estimated"] = (2, 4, 6, 12)


@dataclass(frozen=True)
class FmllrOptions:
    adapt_by: Annotated[tuple[str, ...], "fields that share a transform"] = ("speaker",)
    fmllr_prior: Annotated[float, "frames that pull towards no change", Limits(1, 1e9)] = 40.0
    silence_weight: Annotated[float, "of silence in the transforms", Limits(0, 1)] = 0.0


@dataclass(frozen=True)
class SatOptions(FmllrOptions, TreeOptions):
    power: Annotated[float, "Gaussians go by occupancy to this power", Limits(0, 1)] = 0.2
    fmllr_iters: Annotated[Iterations, "where the transforms are estimated"] = (2, 4, 6, 12)


@dataclass(frozen=True)
class VariantOptions:
    by: Annotated[str, "the field whose values get their own Gaussians"] = "gender"
    num_iters: Annotated[int, "iterations", Limits(1, 1000)] = 4
    prior: Annotated[float, "frames per Gaussian from the pooled model", Limits(1, 1e9)] = 10.0


@dataclass(frozen=True)
class MmiOptions:
    num_iters: Annotated[int, "iterations", Limits(1, 100)] = 4
    acoustic_scale: Annotated[float, "on all log likelihoods", Limits(0.001, 1)] = 0.2
    boost: Annotated[float, "head start per wrong frame for competitors", Limits(0, 10)] = 0.0
    lm_weight: Annotated[float, "of the grammar", Limits(0, 1000)] = DEFAULT_LM_WEIGHT
    tau: Annotated[float, "frames that pull towards maximum likelihood", Limits(0, 1e6)] = 50.0


Parts = Annotated[int, "classes per label: equal parts of its segments", Limits(1, 20)]


@dataclass(frozen=True)
class TandemOptions:
    hidden_units: Annotated[int, "of the network", Limits(1, 10_000)] = 1000
    parts: Parts = 3
    time_constant: Annotated[float, "of the online normalisation, in s", Limits(0.1, 1e6)] = 2.0
    delta_windows: Annotated[
        tuple[int, ...], "frames each side for the input's deltas, ...", Limits(1, 50)
    ] = (2, 2)
    num_epochs: Annotated[int, "passes; more where data is scarce", Limits(1, 1000)] = 3
    learning_rate: Annotated[float, "at the start", Limits(1e-6, 0.1)] = 0.003
    weight_decay: Annotated[float, "per update, times the rate", Limits(0, 5)] = 0.1
    temperature: Annotated[float, "of the softmax that gives the features", Limits(0.1, 100)] = 1.5
    posterior_floor: Annotated[float, "added before the logarithm", Limits(1e-12, 1)] = 0.02
    max_frames: Annotated[int, "drawn at random; 1 kB of memory each", Limits(100, 10**8)] = 10**6
    seed: Seed = 0


@dataclass(frozen=True)
class SelectionOptions:
    num_filters: Annotated[int, "to select", Limits(1, 500)] = 80
    substitutions: Annotated[int, "random filters to try", Limits(0, 10**6)] = 5000
    temporal_hz: Annotated[tuple[float, ...], "lowest and highest", Limits(0.5, 50)] = (2, 50)
    cycles_per_band: Annotated[tuple[float, ...], "lowest and highest", Limits(0.005, 0.5)] = (
        0.015,
        0.13,
    )
    parts: Parts = 3
    max_frames: Annotated[int, "drawn at random", Limits(100, 10**7)] = 40_000
    seed: Seed = 0

    def __post_init__(self) -> None:
        for name in ("temporal_hz", "cycles_per_band"):
            if len(limits := getattr(self, name)) != 2 or limits[0] > limits[1]:
                raise UserError(
                    f"{flag_of(name)} takes the lowest and the highest, as in LOW,HIGH."
                )


@dataclass(frozen=True)
class TuningOptions:
    folds: Annotated[int, "parts that the speakers are dealt into", Limits(2, 1000)] = 5
    runs: Annotated[int, "how many of the parts are held out in turn", Limits(1, 1000)] = 1
    max_hours: Annotated[float, "most speech used", Limits(0.001, 1e6)] = 1.0
    lm_weights: Annotated[tuple[float, ...], "to try", Limits(0, 1000)] = (6, 9, 12, 16, 20, 25, 32)
    penalties: Annotated[tuple[float, ...], "to try", Limits(-100, 100)] = (-1, 0, 1, 2)
    seed: Seed = 0
