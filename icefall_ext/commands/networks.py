"""These steps train networks."""

from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inputs import alignment_files, require_apart, training_inputs
from icefall_ext.commands.unused import say_unused
from icefall_ext.features.index import FeatureKind, feature_files
from icefall_ext.lang.options import CLOSED_SETS
from icefall_ext.models.neural.options import NetworkOptions
from icefall_ext.models.options import model_files
from icefall_ext.models.unaligned import UNALIGNED, unaligned_in, warn_of_unaligned
from icefall_ext.pipeline import console
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.extras import require_extra
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step
from icefall_ext.pipeline.tables import write_rows
from icefall_ext.search.options import SearchOptions, require_engine

HELD_OUT = 0.1
SPECTRAL_OPTIONS = "warp colour noise_share least_snr most_snr channels test_warps".split()


def _train(
    method: str,
    data: Path,
    lang: Path,
    ali: Path | None,
    exp: Path,
    options: NetworkOptions,
    search: SearchOptions,
    executor: Executor,
) -> None:
    require_apart(exp, ali)
    inputs = [*training_inputs(data, lang), *(alignment_files(ali) if ali else [])]
    inputs += feature_files(options.noise_data) if options.noise_data else []
    held_out = options.held_out
    if held_out is None:
        held_out = 0 if (lang / CLOSED_SETS).exists() else HELD_OUT
    if not FeatureKind.read(data).is_spectral:
        say_unused("on features other than fbank without energy", options, *SPECTRAL_OPTIONS)
    elif not options.noise_share:
        say_unused("with --noise-share 0", options, "least_snr", "most_snr", "noise_data")
    if options.epochs:
        say_unused("with --epochs", options, "hours")
    step = Step("model", exp, inputs, [method, held_out, options, search])
    if step.is_due():
        require_engine(search)
        require_extra("neural", "a network", "torch", "tensorboardX")
        from icefall_ext.models.alignment import list_unaligned
        from icefall_ext.models.neural.checkpoints import Checkpoint
        from icefall_ext.models.neural.objectives import make_objective
        from icefall_ext.models.neural.training import COLUMNS, NetworkTrainer
        from icefall_ext.models.trainer import TrainingData

        checkpoint = Checkpoint(exp / "checkpoint.npz", step.identity)
        with step.running() as out:
            training = TrainingData.read(data, lang, search, executor)
            objective = make_objective(method, training, ali)
            trainer = NetworkTrainer(training.dataset, objective, held_out, options)
            rows = trainer.train(checkpoint, exp / "tensorboard")
            cells = ([f"{v:.6g}" for v in (n, *row)] for n, row in enumerate(rows, 1))
            write_rows(out / "losses.tsv", ["epoch", *COLUMNS], cells)
            model = trainer.model()
            model.write(out)
            list_unaligned(training.dataset.lengths > 0, training.dataset, out)
            console.log(f"reached {model.size}")
        checkpoint.path.unlink()
    warn_of_unaligned(exp)


def train_nnet(
    data: Path,
    lang: Path,
    ali: Path,
    exp: Path,
    *,
    options: NetworkOptions = NetworkOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train a network on another model's alignments, which may be of other features."""
    _train("nnet", data, lang, ali, exp, options, SearchOptions(), executor)


def train_ctc(
    data: Path,
    lang: Path,
    exp: Path,
    *,
    options: NetworkOptions = NetworkOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train a network with CTC on the lexicon's phones, or on utils/respell_lang.sh's units."""
    _train("ctc", data, lang, None, exp, options, SearchOptions(), executor)


def train_lfmmi(
    data: Path,
    lang: Path,
    exp: Path,
    *,
    options: NetworkOptions = NetworkOptions(),
    search: SearchOptions = SearchOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train a network with lattice-free MMI from a flat start, through k2 or the native engine."""
    _train("lfmmi", data, lang, None, exp, options, search, executor)


def fuse_models(
    network: Path,
    gmm: Path,
    exp: Path,
    *,
    gmm_weight: Annotated[float, "Scale the GMM's log likelihoods by this.", Limits(0, 100)] = 0.5,
) -> None:
    """Make one model that adds the scores of a network and of the GMM that it was trained from.

    It reads the network's filter bank, of which the GMM's MFCCs must be the cepstra.
    """
    require_apart(exp, network, gmm)
    step = Step("model", exp, [*model_files(network), *model_files(gmm)], ["fused", gmm_weight])
    if step.is_due():
        from icefall_ext.models.gmm.model import Model
        from icefall_ext.models.neural.fused import FusedModel
        from icefall_ext.models.neural.model import NetworkModel

        with step.running() as out:
            FusedModel.of(NetworkModel.read(network), Model.read(gmm), gmm_weight).write(out)
            write_lines(out / UNALIGNED, sorted({*unaligned_in(network), *unaligned_in(gmm)}))
