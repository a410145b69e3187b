"""Stages 0 and 1 for Hillenbrand's vowels."""

from pathlib import Path

from icefall_ext.commands.inventory import Manifests, Url, fetch, take_inventory
from icefall_ext.corpora.hillenbrand.reader import ARCHIVES, scan_hillenbrand, write_hillenbrand

URL = "https://github.com/santiagobarreda/hillenbrand_et_al_1995/raw/HEAD/h95-alldata.zip"


def download_hillenbrand(corpus: Path, *, url: Url = URL) -> None:
    """Fetch h95-alldata.zip into <corpus>. Its publisher gives no checksum."""
    fetch(corpus, {"h95-alldata.zip": (url, "")})


def check_hillenbrand(corpus: Path, data: Path) -> None:
    """List a copy of the corpus, zipped or unpacked, or report everything wrong with it.

    The listeners' votes go to <data>/votes.tsv, and their test accuracy to listeners.tsv.
    """
    take_inventory(corpus, data, ARCHIVES, scan_hillenbrand)


def prepare_hillenbrand(corpus: Path, data: Path) -> None:
    """Write <data>/train and test, and in <data>/local the lexicon, closed set and vowel times."""
    step = Manifests(corpus, data, "check-hillenbrand")
    if step.is_due():
        with step.running() as (tokens, out):
            write_hillenbrand(tokens, out)
