"""Stages 0 and 1 for AN4."""

from pathlib import Path

from icefall_ext.commands.inventory import Url, announce, location
from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.file_tree import FileTree
from icefall_ext.pipeline.step import Step

AN4_URL = "https://github.com/cmusphinx/an4/archive/refs/heads/master.tar.gz"


def download_an4(corpus: Path, *, url: Url = AN4_URL) -> None:
    """Fetch and unpack AN4 (90 MB). The publisher's archive has no fixed checksum."""
    step = Step("download", corpus, options={"url": url})
    if step.is_due():
        from icefall_ext.data.download import download, unpack

        with step.running() as out:
            archive = corpus.with_name(f"{corpus.name}.tar.gz")
            download(url, archive)
            unpack(archive, out)


def check_an4(corpus: Path, data: Path) -> None:
    """Report everything wrong with a copy of AN4."""
    step = Step("inventory", data, options={"corpus": location(corpus)})
    if step.is_due():
        from icefall_ext.corpora.an4 import reader as an4

        root = an4.find_root(corpus)
        _, facts = an4.prepare_an4(root)
        with step.running() as out:
            step.watch(FileTree(root / "etc").paths + FileTree(root / "wav").paths)
            facts.write(out)
    announce(data)


def prepare_an4(corpus: Path, data: Path) -> None:
    """Write the manifests of <data>/train and test, and <data>/local/dict and lm.arpa."""
    step = Step("manifests", data, options={"corpus": location(corpus)})
    if step.is_due():
        from icefall_ext.corpora.an4 import reader as an4

        root = an4.find_root(corpus)
        with step.running() as out:
            step.watch(FileTree(root / "etc").paths + FileTree(root / "wav").paths)
            for part, utterances in an4.prepare_an4(root)[0].items():
                write_data_dir(out / part, utterances)
            an4.write_language(root, out / "local")
