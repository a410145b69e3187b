"""Stages 0 and 1 of the recipe for spoken queries."""

from functools import partial
from pathlib import Path
from typing import Annotated

from icefall_ext.corpora import stages
from icefall_ext.corpora.definition import built_in
from icefall_ext.corpora.english_ccc.corpus import ARCHIVE, URL
from icefall_ext.corpora.english_ccc.terms import write_terms
from icefall_ext.pipeline.fingerprints import input_digest
from icefall_ext.pipeline.options import Limits, Seed

ENGLISH_CCC = built_in("english_ccc")
CMUDICT_URL = "https://raw.githubusercontent.com/cmusphinx/cmudict/0f8072f814306c5ee4fbf992ed853601b12c01f9/cmudict.dict"
CMUDICT_MD5 = "5837aa6e49fd070d482b8ca0525f28ef"


def download_english_ccc(corpus: Path, *, url: stages.Url = URL) -> None:
    """Download EnglishCCC_v1.2.zip (173 MB) into <corpus>. We know no checksum for it."""
    stages.fetch(corpus, {ARCHIVE: (url, "")})


def download_cmudict(folder: Path, *, url: stages.Url = CMUDICT_URL) -> None:
    """Download Carnegie Mellon's pronouncing dictionary as <folder>/cmudict.dict."""
    stages.fetch(folder, {"cmudict.dict": (url, CMUDICT_MD5 if url == CMUDICT_URL else "")})


def check_english_ccc(corpus: Path, data: Path) -> None:
    """List a copy of the corpus, zipped or unpacked, or report everything wrong with it."""
    stages.take_inventory(ENGLISH_CCC, corpus, data)


def prepare_english_ccc(
    corpus: Path,
    lexicon: Path,
    data: Path,
    *,
    terms: Annotated[int, "The number of terms in the index.", Limits(1, 10**7)] = 10_500,
    seed: Seed = 0,
) -> None:
    """Write <data>/all, and in <data>/local the dictionary, terms.txt and their lexicon.txt.

    The terms are the corpus's words, among others that are drawn at random from <lexicon>.
    """
    write = partial(write_terms, lexicon=lexicon, terms=terms, seed=seed)
    stages.write_manifests(ENGLISH_CCC, corpus, data, write, [input_digest(lexicon), terms, seed])
