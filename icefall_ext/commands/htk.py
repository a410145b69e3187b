"""These steps exchange models and features with HTK."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inputs import dataset_files
from icefall_ext.data.data_dir import audio_files, read_data_dir
from icefall_ext.features.htk_kinds import conversion, is_known, static_kind
from icefall_ext.features.index import DESCRIPTION, FeatureKind
from icefall_ext.features.options import FeatureOptions
from icefall_ext.models.options import model_files
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step

USUAL_SILENCE = ("sil", "sp")


def import_htk(
    *mmfs_and_exp: Path,
    delta_windows: Annotated[
        tuple[int, ...] | None,
        "Give HTK's DELTAWINDOW,ACCWINDOW. Each is 2 by default.",
        Limits(1, 50),
    ] = None,
    features: Annotated[Path | None, "Expect this data directory's kind of features."] = None,
    silence: Annotated[tuple[str, ...], "Treat these HMMs as silence."] = USUAL_SILENCE,
) -> None:
    """Make a model directory of HTK model files: <mmf>... <exp>.

    The model adds the deltas (_D_A), removes the mean (_Z) and drops the energy (_N) as its kind
    says, unless the features of --features have that already.
    """
    *mmfs, exp = mmfs_and_exp
    if not mmfs:
        raise UserError("give the HTK model files, and then the directory to write.")
    inputs = [*mmfs, *([features / DESCRIPTION] if features else [])]
    step = Step("model", exp, inputs, ["htk", delta_windows, silence])
    if step.is_due():
        import numpy as np

        from icefall_ext.features.transforms import FeaturePipeline
        from icefall_ext.models.gmm.htk import read_mmf
        from icefall_ext.models.gmm.model import Model

        topology, tree, gmm, name = read_mmf(mmfs, silence)
        kind = FeatureKind.read(features) if features else FeatureKind()
        if is_known(kind.front_end, kind.htk_kind):
            stored = kind.htk_kind
        else:
            stored = static_kind(name)
            kind = replace(kind, htk_kind=stored)
        removes_mean, orders, drops_energy = conversion(stored, name)
        usual = FeatureOptions.delta_windows[:1] * orders
        windows = usual if delta_windows is None else delta_windows
        if len(windows) != orders:
            raise UserError(
                f"the model is {name} and the features are {stored}, "
                f"so --delta-windows needs {orders} numbers."
            )
        width = gmm.dim + ("_N" in name)
        statics, odd = divmod(width, 1 + sum(f"_{order}" in name for order in "DAT"))
        if odd:
            raise UserError(f"{mmfs[-1]}: vectors of {gmm.dim} values cannot be {name}.")
        matrix = np.delete(np.eye(width), statics - 1, axis=0) if drops_energy else None
        cmvn = "utterance" if removes_mean else "none"
        pipeline = FeaturePipeline(cmvn, False, windows, matrix=matrix)
        if silence != USUAL_SILENCE and (absent := set(silence) - set(topology.phones)):
            console.warn(f"--silence has no effect for {', '.join(sorted(absent))}: no such HMM.")
        with step.running() as out:
            Model(kind, pipeline, topology, tree, gmm).write(out)


def export_htk(exp: Path, dest: Path) -> None:
    """Write a whole-word or monophone model for HTK, as <dest>/models.mmf and hmmlist."""
    step = Step("htk_model", dest, model_files(exp))
    if step.is_due():
        from icefall_ext.models.gmm.htk import mmf_lines
        from icefall_ext.models.gmm.model import Model

        model = Model.read(exp)
        with step.running() as out:
            write_lines(out / "models.mmf", mmf_lines(model))
            write_lines(out / "hmmlist", model.topology.phones)


def export_htk_feats(
    data: Path,
    dest: Path,
    *,
    delta_windows: Annotated[tuple[int, ...], "Append deltas, as in 3,2.", Limits(1, 50)] = (),
    executor: Executor = Executor(),
) -> None:
    """Write an HTK file per utterance, and their list as htk.scp."""
    step = Step("htk", dest, dataset_files(data), delta_windows)
    if step.is_due():
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.features.htk_folders import write_htk_folder

        with step.running() as out:
            write_htk_folder(Dataset.read(data, executor), delta_windows, out, dest.resolve())


def import_htk_feats(script: Path, data: Path) -> None:
    """Take a data directory's features from HTK files: a path per line, named by utterance."""
    step = Step("features", data, [script, *audio_files(data)], "htk")
    if step.is_due():
        from icefall_ext.features.extraction import write_features
        from icefall_ext.features.htk_folders import HtkFolder

        with step.running() as out:
            folder = HtkFolder(script, [utterance.id for utterance in read_data_dir(data)])
            step.watch(str(path.absolute()) for path in folder.paths.values())
            write_features(folder, out / "feats.ark", data / "feats.ark", out)
            FeatureKind(frame_shift=folder.frame_shift, htk_kind=folder.kind).write(out)
        for outdated in ("cmvn", "feature_cuts"):
            Step(outdated, data).discard()
