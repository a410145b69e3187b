"""The commands of the AURORA 2 recipe, and the one that makes DigitBench."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.corpora import stages
from icefall_ext.corpora.aurora2.inventory import INVENTORY, read_inventory, write_inventory
from icefall_ext.corpora.definition import built_in
from icefall_ext.corpora.source import location
from icefall_ext.data.facts import FACTS, CorpusFacts
from icefall_ext.data.task_files import write_parts
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import existing
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.scoring.options import COUNTS, LABELS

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


def report_improvement(data: Path, exp: Path, *decode_dirs: Path, seed: Seed = 0) -> None:
    """Write <exp>/improvement.tsv and improvement.tex, if the baseline is among the scores.

    <data> is the folder with corpus.json.
    """
    inputs = [data / FACTS, *(path / name for path in decode_dirs for name in (COUNTS, LABELS))]
    step = Step("improvement", exp, inputs, seed)
    if step.is_due():
        from icefall_ext.corpora.aurora2.improvement import improvements, write_improvements
        from icefall_ext.report.results import of_first_unit, read_results

        with step.running() as out:
            if found := improvements(of_first_unit(read_results(decode_dirs)), seed):
                write_improvements(found, CorpusFacts.read(data), out)


def make_digit_bench(
    an4: Path,
    word_times: Path,
    fsdd: Path,
    noise: Path,
    corpus: Path,
    *,
    size: Annotated[Literal["tiny", "small", "full"], "Make it tiny, small or full."] = "small",
) -> None:
    """Write DigitBench, a corpus of real digits in real noise in AURORA 2's layout.

    <word_times> is a CTM file of AN4's words. <noise> is a folder with the recordings train,
    babble, boat, bike, cafe, city, dishes and rain.
    """
    from icefall_ext.corpora.aurora2.digit_bench import CHECKSUMS, Sources, write_digit_bench

    sources = Sources.find(an4, existing([word_times])[0], fsdd, noise)
    step = Step("digit_bench", corpus, [word_times], [size, sources.files])
    if step.is_due():
        with step.running() as out:
            step.watch(sources.files)
            checksum = write_digit_bench(sources, size, out)
        verdict = "is" if checksum == CHECKSUMS.get(size) else "is not"
        console.say(f"  Checksum {checksum}: this {verdict} the corpus of our published figures.")
