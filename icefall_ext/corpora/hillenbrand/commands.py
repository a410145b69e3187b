"""Stages 0 and 1 for Hillenbrand's vowels."""

from pathlib import Path

from icefall_ext.corpora import stages
from icefall_ext.corpora.definition import built_in
from icefall_ext.corpora.hillenbrand.corpus import ARCHIVE, URL, write_hillenbrand

HILLENBRAND = built_in("hillenbrand")


def download_hillenbrand(corpus: Path, *, url: stages.Url = URL) -> None:
    """Download h95-alldata.zip at a fixed commit into <corpus>."""
    stages.fetch(corpus, {ARCHIVE: (url, "")})


def check_hillenbrand(corpus: Path, data: Path) -> None:
    """List a copy of the corpus, zipped or unpacked, or report everything wrong with it.

    The listeners' votes go to <data>/votes.tsv, and their test accuracy to listeners.tsv.
    """
    stages.take_inventory(HILLENBRAND, corpus, data)


def prepare_hillenbrand(corpus: Path, data: Path) -> None:
    """Write <data>/train and test, and in <data>/local the lexicon, closed set and vowel times."""
    stages.write_manifests(HILLENBRAND, corpus, data, write_hillenbrand)
