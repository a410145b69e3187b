"""The Lombard recipe's corpus, teams and analyses."""

from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.audio.options import Channel, LombardStyle
from icefall_ext.commands.inputs import dataset_files
from icefall_ext.commands.inventory import announce, location
from icefall_ext.corpora.lombard.words import CLASS_OF, word_of
from icefall_ext.data.data_dir import CUTS, description_files, read_data_dir, write_data_dir
from icefall_ext.data.facts import FACTS
from icefall_ext.models.options import model_files
from icefall_ext.models.templates.options import PHONEMES, TEMPLATES, files_of
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import listing, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.scoring.options import LABELS
from icefall_ext.scoring.trials import TRIALS


def synthesise_lombard(
    corpus: Path,
    *,
    speakers: Annotated[int, "women and men in turn", Limits(2, 1000)] = 24,
    seed: Seed = 0,
) -> None:
    """Write a synthetic stand-in: each talker says the 21 words once in each style."""
    step = Step("standin", corpus, options=[speakers, seed])
    if step.is_due():
        from icefall_ext.corpora.lombard import standin as lombard

        with step.running() as out:
            lombard.synthesise_lombard(out, speakers, seed)


def cut_an4_words(
    data: Path,
    marks: Path,
    corpus: Path,
    *,
    speakers: Annotated[
        Literal["balanced", "spare", "all"], "balanced (24 women, 24 men), the spare ones, or all"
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
    table: Annotated[str, "the corpus's table, if it is not the only one in its folder"] = "",
    channel: Channel = "",
    rate: Annotated[int, "in Hz, if the audio is to be converted", Limits(0, 384_000)] = 0,
    executor: Executor = Executor(),
) -> None:
    """List a folder of words in <data>/all, or report everything wrong with it and its table."""
    options = {"corpus": location(corpus), "reading": [table, channel, rate]}
    step = Step("inventory", data, options=options)
    if step.is_due():
        from icefall_ext.corpora.lombard import reader as lombard
        from icefall_ext.data.loading import all_files_read
        from icefall_ext.data.validation import check_audio, check_transcripts

        root = corpus.resolve()
        with step.running() as out:
            problems: list[str] = []
            tokens = lombard.read_tokens(root, sheet := lombard.find_table(root, table), problems)
            step.watch([str(root), str(sheet), *all_files_read(tokens)])
            faults, doubts = check_audio(tokens, channel, rate, executor)
            problems += [*faults, *check_transcripts(tokens)[0], *lombard.faults_of(tokens)]
            console.log("\n".join(problems + doubts))
            refuse(problems, f"{corpus} has problems, all listed in {data}/log/inventory.log:")
            if doubts:
                console.warn(f"{len(doubts)} tokens are doubtful:{listing(doubts, 5)}")
            write_data_dir(out / "all", tokens)
            lombard.facts_of(root, tokens).write(out)
    announce(data)


def prepare_lombard(data: Path, *, seed: Seed = 0) -> None:
    """Deal <data>/all into two teams, in <data>/split, and write <data>/local's dictionaries."""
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
    targets: Annotated[tuple[str, ...], "the words whose phoneme targets are plotted"] = ("g", "j"),
    tokens: Annotated[Path | None, "for that plot: the first TC model's test set"] = None,
    seed: Seed = 0,
) -> None:
    """Write the recipe's own tables and figure into <dest>, for steps/report.sh --additions."""
    unknown = [word for word in targets if not word_of(word)]
    refuse(unknown, f"--targets takes some of {' '.join(CLASS_OF)}, and not:")
    words = list(dict.fromkeys(filter(None, map(word_of, targets))))
    inputs = [data / FACTS, *(path / name for path in decode_dirs for name in (TRIALS, LABELS))]
    for model in (path.parent for path in decode_dirs):
        inputs += [*model_files(model), *files_of(model, TEMPLATES), *files_of(model, PHONEMES)]
    inputs += dataset_files(tokens) if tokens else []
    step = Step("analyses", dest, inputs, [words, seed])
    if step.is_due():
        from icefall_ext.corpora.lombard.report import write_lombard_sections

        with step.running() as out:
            write_lombard_sections(data, decode_dirs, tokens, words, seed, out)
