"""Stages 0 and 1 for AURORA 2."""

from functools import partial
from pathlib import Path

from icefall_ext.corpora import stages
from icefall_ext.corpora.aurora2.inventory import INVENTORY, read_inventory, write_inventory
from icefall_ext.corpora.definition import built_in
from icefall_ext.corpora.source import location
from icefall_ext.data.task_files import write_parts
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step

AURORA2 = built_in("aurora2")


def synthesise_aurora2(corpus: Path, *, download: stages.Download = False, seed: Seed = 0) -> None:
    """Write a synthetic stand-in with all of AURORA 2's folders."""
    if download:
        raise UserError("AURORA 2 is licensed by ELRA and cannot be downloaded. Give --corpus.")
    stages.make_stand_in(AURORA2, corpus, seed=seed)


def check_aurora2(corpus: Path, data: Path) -> None:
    """List a copy of AURORA 2 in <data>/inventory.tsv, or report everything wrong with it."""
    write = partial(write_inventory, corpus.resolve())
    stages.take_inventory(AURORA2, corpus, data, record={}, write=write)


def prepare_aurora2(corpus: Path, data: Path) -> None:
    """Write the manifests of <data>/train_clean, train_multi and test."""
    step = Step("manifests", data, [data / INVENTORY], {"corpus": location(corpus)})
    if step.is_due():
        with step.running() as out:
            write_parts(read_inventory(corpus.resolve(), data), out)
