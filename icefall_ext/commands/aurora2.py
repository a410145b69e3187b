"""Stages 0 and 1 for AURORA 2."""

from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inventory import announce, location
from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step


def synthesise_aurora2(
    corpus: Path,
    *,
    download: Annotated[bool, "whether the real corpus was asked for"] = False,
    seed: Seed = 0,
) -> None:
    """Write a synthetic stand-in with all of AURORA 2's folders."""
    if download:
        raise UserError("AURORA 2 is licensed by ELRA and cannot be downloaded. Give --corpus.")
    step = Step("standin", corpus, options={"seed": seed})
    if step.is_due():
        from icefall_ext.corpora.aurora2 import standin as aurora2

        with step.running() as out:
            aurora2.synthesise_aurora2(out, seed)


def check_aurora2(corpus: Path, data: Path) -> None:
    """List a copy of AURORA 2 in <data>/inventory.tsv, or report everything wrong with it."""
    step = Step("inventory", data, options={"corpus": location(corpus)})
    if step.is_due():
        from icefall_ext.corpora.aurora2 import reader as aurora2

        root = corpus.resolve()
        folders = aurora2.find_folders(root)
        files = aurora2.scan_aurora2(root, folders)
        with step.running() as out:
            step.watch([*map(str, folders.values()), *(f"{root}/{file.path}" for file in files)])
            aurora2.write_inventory(out / "inventory.tsv", files)
            aurora2.corpus_facts(root, files).write(out)
            if swapped := sum(file.byte_order == "little" for file in files):
                console.say(f"  {swapped} of {len(files)} files are byte-swapped, and are read so.")
    announce(data)


def prepare_aurora2(corpus: Path, data: Path) -> None:
    """Write the manifests of <data>/train_clean, train_multi and test, from the inventory."""
    step = Step("manifests", data, [data / "inventory.tsv"], {"corpus": location(corpus)})
    if step.is_due():
        from icefall_ext.corpora.aurora2 import reader as aurora2

        with step.running() as out:
            files = aurora2.read_inventory(data / "inventory.tsv")
            for part, utterances in aurora2.prepare_aurora2(corpus, files).items():
                write_data_dir(out / part, utterances)
