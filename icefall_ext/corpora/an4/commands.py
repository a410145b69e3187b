"""Stages 0 and 1 for AN4."""

from pathlib import Path

from icefall_ext.corpora import stages
from icefall_ext.corpora.an4.corpus import ARCHIVE, URL, find_root, write_language
from icefall_ext.corpora.definition import built_in
from icefall_ext.data.task_files import write_parts
from icefall_ext.data.tokens import Token

AN4 = built_in("an4")


def download_an4(corpus: Path, *, url: stages.Url = URL) -> None:
    """Download AN4 (90 MB) at a fixed commit, and unpack it into <corpus>."""
    stages.fetch(corpus, {ARCHIVE: (url, "")})


def check_an4(corpus: Path, data: Path) -> None:
    """List a copy of AN4, or report everything wrong with it."""
    stages.take_inventory(AN4, corpus, data)


def prepare_an4(corpus: Path, data: Path) -> None:
    """Write the manifests of <data>/train and test, and <data>/local/dict and lm.arpa."""

    def write(tokens: list[Token], out: Path) -> None:
        write_parts(tokens, out)
        write_language(find_root(corpus), out / "local")

    etc = sorted(find_root(corpus).glob("etc/an4.*"))
    stages.write_manifests(AN4, corpus, data, write, inputs=etc)
