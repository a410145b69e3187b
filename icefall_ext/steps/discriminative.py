"""The step that trains discriminatively."""

from pathlib import Path

from icefall_ext.models.options import MmiOptions
from icefall_ext.pipeline.executor import Executor
from icefall_ext.search.options import BeamOptions
from icefall_ext.steps.training import run_training


def train_mmi(
    data: Path,
    lang: Path,
    src: Path,
    exp: Path,
    *,
    options: MmiOptions = MmiOptions(),
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train the model in <src> further by boosted MMI, against all of the grammar in <lang>."""
    run_training("mmi", data, lang, src, exp, [], options, search, executor)
