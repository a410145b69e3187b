"""Stages 0 and 1 of the recipe for spoken queries."""

import random
from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inventory import Manifests, Url, fetch, take_inventory
from icefall_ext.corpora.english_ccc.reader import ARCHIVES, clean_word, scan_english_ccc
from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.task_files import write_dictionary
from icefall_ext.lang.pronunciations import phones_of, read_pronunciations
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.fingerprints import input_digest
from icefall_ext.pipeline.options import Limits, Seed

URL = "https://spandh.dcs.shef.ac.uk/ECCC/data/EnglishCCC_v1.2.zip"
CMUDICT_URL = "https://raw.githubusercontent.com/cmusphinx/cmudict/0f8072f814306c5ee4fbf992ed853601b12c01f9/cmudict.dict"
CMUDICT_MD5 = "5837aa6e49fd070d482b8ca0525f28ef"


def download_english_ccc(corpus: Path, *, url: Url = URL) -> None:
    """Fetch EnglishCCC_v1.2.zip (173 MB) into <corpus>. We know no checksum for it."""
    fetch(corpus, {"EnglishCCC_v1.2.zip": (url, "")})


def download_cmudict(folder: Path, *, url: Url = CMUDICT_URL) -> None:
    """Fetch Carnegie Mellon's pronouncing dictionary as <folder>/cmudict.dict."""
    fetch(folder, {"cmudict.dict": (url, CMUDICT_MD5 * (url == CMUDICT_URL))})


def check_english_ccc(corpus: Path, data: Path) -> None:
    """List a copy of the corpus, zipped or unpacked, or report everything wrong with it."""
    take_inventory(corpus, data, ARCHIVES, scan_english_ccc)


def prepare_english_ccc(
    corpus: Path,
    lexicon: Path,
    data: Path,
    *,
    terms: Annotated[int, "size of the index", Limits(1, 10**7)] = 10_500,
    seed: Seed = 0,
) -> None:
    """Write <data>/all, and in <data>/local the dictionary, terms.txt and their lexicon.txt.

    The terms are the corpus's words, among others that are drawn at random from <lexicon>.
    """
    step = Manifests(corpus, data, "check-english-ccc", [input_digest(lexicon), terms, seed])
    if not step.is_due():
        return
    with step.running() as (tokens, out):
        spoken = {word.lower(): ways for word, ways in read_pronunciations(lexicon, True).items()}
        said = {token.utterance.words[0] for token in tokens}
        words, others = (
            sorted(said & spoken.keys()),
            [w for w in spoken if w.isalpha() and w not in said],
        )
        if not words:
            raise UserError(f"{lexicon} has none of the corpus's words.")
        if not len(words) <= terms <= len(words) + len(others):
            raise UserError(
                f"--terms must be from {len(words)}, the corpus's words, "
                f"to {len(words) + len(others)}, all those of {lexicon}."
            )
        if missing := sorted(said - spoken.keys()):
            console.warn(f"{lexicon} lacks these words, which are left out:{listing(missing)}")
        write_data_dir(out / "all", [clean_word(t) for t in tokens if t.utterance.text in spoken])
        rng = random.Random(seed)
        index = words + rng.sample(others, terms - len(words))
        rng.shuffle(index)  # of terms with equal scores, the first in the list wins
        write_dictionary(out / "local/dict", [(w, phones) for w in words for phones in spoken[w]])
        write_lines(out / "local/dict/nonsilence_phones.txt", phones_of(spoken, index))
        write_lines(out / "local/terms.txt", index)
        write_lines(
            out / "local/lexicon.txt",
            (" ".join([word, *phones]) for word in sorted(index) for phones in spoken[word]),
        )
