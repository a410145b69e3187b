"""Stages 0 and 1 for AURORA 2."""

from pathlib import Path

from icefall_ext.corpora import stages
from icefall_ext.corpora.definition import built_in
from icefall_ext.data.task_files import write_parts
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Seed

AURORA2 = built_in("aurora2")


def synthesise_aurora2(corpus: Path, *, download: stages.Download = False, seed: Seed = 0) -> None:
    """Write a synthetic stand-in with all of AURORA 2's folders."""
    if download:
        raise UserError("AURORA 2 is licensed by ELRA and cannot be downloaded. Give --corpus.")
    stages.make_stand_in(AURORA2, corpus, seed=seed)


def check_aurora2(corpus: Path, data: Path) -> None:
    """List a copy of AURORA 2, or report everything wrong with it."""
    stages.take_inventory(AURORA2, corpus, data)


def prepare_aurora2(corpus: Path, data: Path) -> None:
    """Write the manifests of <data>/train_clean, train_multi and test."""
    stages.write_manifests(AURORA2, corpus, data, write_parts)
