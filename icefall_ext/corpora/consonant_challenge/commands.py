"""Stages 0 and 1 for the Consonant Challenge."""

from functools import partial
from pathlib import Path
from typing import Annotated

from icefall_ext.corpora import stages
from icefall_ext.corpora.consonant_challenge.corpus import URL
from icefall_ext.corpora.consonant_challenge.language import write_challenge
from icefall_ext.corpora.definition import built_in
from icefall_ext.data.data_dir import description_files, read_data_dir, write_data_dir
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step

CHALLENGE = built_in("consonant_challenge")
Channels = Annotated[
    int, "Give 1 for the mixtures, or 2 for files with noise and speech apart.", Limits(1, 2)
]
SnrSteps = Annotated[
    tuple[float, ...], "Mix a copy at each of so many dB above the sets' SNRs.", Limits(-50, 50)
]


def synthesise_consonant_challenge(corpus: Path, *, seed: Seed = 0) -> None:
    """Write a synthetic stand-in with all 7 conditions, in one- and two-channel files."""
    stages.make_stand_in(CHALLENGE, corpus, seed=seed)


def download_consonant_challenge(
    corpus: Path,
    *,
    url: Annotated[str, "The address of the folder that holds the archives."] = URL,
    channels: Channels = 1,
) -> None:
    """Download the archives into <corpus> (382 MB; 688 MB with two channels), with checksums."""
    files = {
        name: (address.replace(URL, url.rstrip("/")), md5)
        for name, (address, md5) in CHALLENGE.downloads.items()
        if channels == 2 or "binaural" not in name
    }
    stages.fetch(corpus, files)


def check_consonant_challenge(
    corpus: Path,
    data: Path,
    *,
    channels: Channels = 1,
    table: Annotated[
        Path | None, "A table with the columns file, set, label, and perhaps speaker, start, end."
    ] = None,
) -> None:
    """List a copy of the corpus, zipped or unpacked, or report everything wrong with it.

    A set that is there with only one number of channels is taken as it is. A set that the table
    names consists of the files that it lists.
    """
    record, inputs = {"options": channels}, [table] if table else []
    stages.take_inventory(CHALLENGE, corpus, data, record, inputs, channels=channels, table=table)


def prepare_consonant_challenge(
    corpus: Path,
    data: Path,
    *,
    cut: Annotated[bool, "Cut noisy tokens to their speech, in place of keeping all 1.2 s."] = True,
    known_vowels: Annotated[
        bool, "Give each pair of vowels its own closed set. The listeners had no such help."
    ] = False,
) -> None:
    """Write <data>/train, dev and test, and in <data>/local the lexicons, closed set and labels."""
    write = partial(write_challenge, cut=cut, known_vowels=known_vowels)
    stages.write_manifests(CHALLENGE, corpus, data, write, [cut, known_vowels])


def mix_consonant_challenge(
    train: Path, dev: Path, dest: Path, *, snr_steps: SnrSteps = (0.0,), seed: Seed = 0
) -> None:
    """Write the training tokens in quiet and in each of the six kinds of masker, as <dest>.

    Five maskers are made from the speech of <train>. The factory noise is cut from <dev>.
    """
    inputs = [*description_files(train), *description_files(dev)]
    step = Step("audio", dest, inputs, [snr_steps, seed])
    if step.is_due():
        from icefall_ext.corpora.consonant_challenge.multi import multi_condition
        from icefall_ext.data.loading import all_files_read, probe_all, refuse_unusable

        tokens, noisy = read_data_dir(train), read_data_dir(dev)
        with step.running() as out:
            step.watch(all_files_read(tokens + noisy))
            refuse_unusable(probe_all(tokens + noisy))
            write_data_dir(out, multi_condition(tokens, noisy, snr_steps, seed, (out, dest)))
