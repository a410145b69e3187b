"""Stages 0 and 1 for the Consonant Challenge."""

from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inventory import Manifests, fetch, take_inventory
from icefall_ext.corpora.consonant_challenge import layout
from icefall_ext.corpora.consonant_challenge.language import write_challenge
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.file_tree import FileTree
from icefall_ext.data.tokens import Token
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step

URL = "https://zenodo.org/records/3538223/files"
ARCHIVES = "train|test|dev|segmentation|3538223"
Channels = Annotated[int, "1 for the mixtures, 2 for noise and speech apart", Limits(1, 2)]


def synthesise_consonant_challenge(corpus: Path, *, seed: Seed = 0) -> None:
    """Write a synthetic stand-in with all 7 conditions, in one- and two-channel files."""
    step = Step("standin", corpus, options={"seed": seed})
    if step.is_due():
        from icefall_ext.corpora.consonant_challenge import standin as consonant_challenge

        with step.running() as out:
            consonant_challenge.synthesise_challenge(out, seed)


def download_consonant_challenge(
    corpus: Path,
    *,
    url: Annotated[str, "the address of the folder with the archives"] = URL,
    channels: Channels = 1,
) -> None:
    """Fetch the archives into <corpus> (382 MB; 688 MB with two channels) and check their sums."""
    files = {
        name: (f"{url.rstrip('/')}/{name}?download=1", md5)
        for name, md5 in layout.MD5.items()
        if channels == 2 or "binaural" not in name
    }
    fetch(corpus, files)


def check_consonant_challenge(
    corpus: Path,
    data: Path,
    *,
    channels: Channels = 1,
    table: Annotated[Path | None, "columns file, set, label; perhaps speaker, start, end"] = None,
) -> None:
    """List a copy of the corpus, zipped or unpacked, or report everything wrong with it.

    A set that is there with only one number of channels is taken as it is. A set that the table
    names consists of the files that it lists.
    """

    def scan(tree: FileTree, _: Path) -> tuple[list[Token], CorpusFacts]:
        from icefall_ext.corpora.consonant_challenge.reader import scan_challenge

        return scan_challenge(tree, channels, table)

    take_inventory(corpus, data, ARCHIVES, scan, channels, [table] if table else [])


def prepare_consonant_challenge(
    corpus: Path,
    data: Path,
    *,
    cut: Annotated[bool, "cut noisy tokens to their offsets; else keep all 1.2 s"] = True,
    known_vowels: Annotated[bool, "a closed set per pair of vowels, unlike the listeners'"] = False,
) -> None:
    """Write <data>/train, dev and test, and in <data>/local the lexicons, closed set and labels."""
    step = Manifests(corpus, data, "check-consonant-challenge", [cut, known_vowels])
    if step.is_due():
        with step.running() as (tokens, out):
            tokens = [
                token.cut_to_speech()
                if cut and token.utterance.conditions["snr"] != "clean"
                else token
                for token in tokens
            ]
            write_challenge(tokens, out, known_vowels)
