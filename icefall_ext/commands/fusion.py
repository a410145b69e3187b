"""This step joins a network with a GMM."""

from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inputs import require_apart
from icefall_ext.models.options import model_files
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step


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
