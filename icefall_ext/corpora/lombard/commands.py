"""The Lombard recipe's corpus, teams and analyses."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.audio.options import Channel, LombardStyle
from icefall_ext.corpora import stages
from icefall_ext.corpora.definition import built_in
from icefall_ext.corpora.lombard.words import CLASS_OF, word_of
from icefall_ext.data.data_dir import CUTS, description_files, read_data_dir
from icefall_ext.data.facts import FACTS
from icefall_ext.data.task_files import write_parts
from icefall_ext.features.index import feature_files
from icefall_ext.models.options import model_files
from icefall_ext.models.templates.options import PHONEMES, TEMPLATES, files_of
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.scoring.options import LABELS
from icefall_ext.scoring.trials import TRIALS

LOMBARD = built_in("lombard")


def synthesise_lombard(
    corpus: Path,
    *,
    speakers: Annotated[int, "The number of talkers, half of them women.", Limits(2, 1000)] = 24,
    seed: Seed = 0,
) -> None:
    """Write a synthetic stand-in: each talker says the 21 words once in each style."""
    stages.make_stand_in(LOMBARD, corpus, [speakers, seed], seed=seed, speakers=speakers)


def cut_an4_words(
    data: Path,
    marks: Path,
    corpus: Path,
    *,
    speakers: Annotated[
        Literal["balanced", "spare", "all"], "Take the balanced 48, the spare others, or all."
    ] = "balanced",
    style: LombardStyle = LombardStyle(),
    seed: Seed = 0,
    executor: Executor = Executor(),
) -> None:
    """Write AN4's tokens of the 21 words as a corpus, normal and in a simulated Lombard style.

    <marks> has steps/get_train_ctm.sh's times for the utterances of <data>.
    """
    inputs = [*description_files(data), marks / "ctm", marks / "phones.ctm"]
    step = Step("words", corpus, inputs, [speakers, style, seed])
    if step.is_due():
        from icefall_ext.corpora.lombard import an4 as lombard_an4
        from icefall_ext.data.loading import all_files_read

        with step.running() as out:
            utterances = read_data_dir(data, need_text=True)
            step.watch(all_files_read(utterances))
            chosen = lombard_an4.choose_speakers(utterances, speakers)
            tokens = lombard_an4.cuttings([u for u in utterances if u.speaker in chosen], marks)
            lombard_an4.write_an4_words(list(tokens), style, seed, executor, out)


def check_lombard(
    corpus: Path,
    data: Path,
    *,
    table: stages.Table = "",
    channel: Channel = "",
    rate: stages.Rate = 0,
    executor: Executor = Executor(),
) -> None:
    """List a folder of words in <data>/all, or report everything wrong with it and its table."""
    read = partial(LOMBARD.read, table=table, channel=channel, rate=rate, executor=executor)
    record = {"reading": [table, channel, rate]}
    stages.take_inventory(replace(LOMBARD, read=read), corpus, data, record, write=write_parts)


def prepare_lombard(data: Path, *, seed: Seed = 0) -> None:
    """Split <data>/all into two teams, in <data>/split, and write <data>/local's dictionaries."""
    step = Step("manifests", data, [data / "all" / CUTS], seed)
    if step.is_due():
        from icefall_ext.corpora.lombard import reader as lombard

        with step.running() as out:
            tokens = read_data_dir(data / "all")
            lombard.write_teams(tokens, seed, out)
            lombard.write_language(tokens, out / "local")


def analyse_lombard(
    data: Path,
    dest: Path,
    *decode_dirs: Path,
    targets: Annotated[tuple[str, ...], "The words whose targets are plotted."] = ("g", "j"),
    tokens: Annotated[Path | None, "The first TC model's test set, for that plot."] = None,
    seed: Seed = 0,
) -> None:
    """Write the recipe's own tables and figure into <dest>, for steps/report.sh --additions."""
    unknown = [word for word in targets if not word_of(word)]
    refuse(unknown, f"--targets takes some of {' '.join(CLASS_OF)}, and not:")
    words = list(dict.fromkeys(filter(None, map(word_of, targets))))
    inputs = [data / FACTS, *(path / name for path in decode_dirs for name in (TRIALS, LABELS))]
    for model in (path.parent for path in decode_dirs):
        inputs += [*model_files(model), *files_of(model, TEMPLATES), *files_of(model, PHONEMES)]
    if tokens:
        inputs += [*description_files(tokens), *feature_files(tokens)]
    step = Step("analyses", dest, inputs, [words, seed])
    if step.is_due():
        from icefall_ext.corpora.lombard.report import write_lombard_sections

        with step.running() as out:
            write_lombard_sections(data, decode_dirs, tokens, words, seed, out)
