"""Stages 0 and 1 for a user's corpus, in a layout that we know or through the user's own reader."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from icefall_ext.audio.options import Channel
from icefall_ext.corpora import stages
from icefall_ext.corpora.definition import Corpus, errors_in, load_reader
from icefall_ext.corpora.source import Source, location
from icefall_ext.data.task_files import write_parts
from icefall_ext.data.tokens import Token, utterances_by_part
from icefall_ext.lang.dictionary import LEXICONS
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.report.files import PUBLISHED

if TYPE_CHECKING:
    from icefall_ext.lang.defaults import Language

Reader = Annotated[str, "A Python file whose function read(source) lists the corpus's utterances."]
NO_CORPUS = "this recipe has no corpus of its own. Give --corpus DIR."


@dataclass(frozen=True)
class Reading:
    """How a user's corpus is read, and which lexicon and grammar it gets."""

    table: stages.Table = ""
    lexicon: Annotated[str, "The lexicon, if it is not lexicon.txt in the corpus."] = ""
    units: Annotated[
        Literal["auto", "words", "letters"], "The units to model: auto, words or letters."
    ] = "auto"
    grammar: Annotated[str, "The grammar: auto, closed, loop, bigram, trigram or an ARPA file."] = (
        "auto"
    )
    channel: Channel = ""
    rate: stages.Rate = 0


def check_corpus(
    corpus: str,
    data: Path,
    *,
    reader: Reader = "",
    download: stages.Download = False,
    reading: Reading = Reading(),
    seed: Seed = 0,
    executor: Executor = Executor(),
) -> None:
    """Read all of a corpus, and report every problem in it. Doubts go to <data>/validation.txt.

    If <corpus> is empty, the download or the stand-in of --reader is used.
    """
    path = Path(corpus) if corpus else _default_copy(reader, download, data, seed)

    def read(source: Source) -> list[Token]:
        from icefall_ext.data.validation import check_utterances

        tokens, language = _read(source, reader, reading)
        utterances = [token.utterance for token in tokens]
        problems, doubts = check_utterances(utterances, reading.channel, reading.rate, executor)
        source.problems += problems
        source.doubts += doubts
        source.notes += language.notes
        if not source.problems:
            _write_summary(source, tokens)
            _copy_published_scores(source, reader)
        return tokens

    definition = load_reader(Path(reader)) if reader else Corpus("", read)
    definition = replace(definition, name=f"{path.resolve().name} (own)", read=read)
    inputs = [Path(reader), Path(reader).with_name(PUBLISHED)] if reader else []
    # No list of tokens is kept, as a Kaldi or lhotse description can hold more than it does.
    stages.take_inventory(definition, path, data, {"reading": reading}, inputs, lambda *_: None)


def prepare_corpus(
    corpus: str, data: Path, *, reader: Reader = "", reading: Reading = Reading()
) -> None:
    """Write <data>/all, or train and test, and in <data>/local a dictionary and grammar.conf.

    If <corpus> is empty, it is the download or the stand-in that check-corpus found for --reader.
    """
    if not corpus and not reader:
        raise UserError(NO_CORPUS)
    if not (corpus := corpus or stages.checked_location(data)):
        raise UserError(f"{data} has no corpus yet. Run icefall-ext check-corpus first.")
    path, inputs = Path(corpus), [Path(reader)] if reader else []
    step = Step("manifests", data, inputs, {"corpus": location(path), "reading": reading})
    if step.is_due():
        from icefall_ext.data.loading import probe_all

        with step.running() as out:
            source = Source(path.resolve(), data, out, may_unpack=False)
            tokens, language = _read(source, reader, reading)
            step.watch(source.watched)
            source.problems += probe_all([token.utterance for token in tokens])
            refuse(source.problems, f"{corpus} has problems:")
            write_parts(sorted(tokens, key=lambda token: token.utterance.id), out)
            language.write(out / "local", data / "local")


def _default_copy(reader: str, download: bool, data: Path, seed: int) -> Path:
    """Download the reader's corpus or synthesise its stand-in, and return the folder."""
    if not reader:
        raise UserError(NO_CORPUS)
    corpus, folder = load_reader(Path(reader)), data.parent / "download/corpus"
    if corpus.downloads and (download or folder.is_dir() or not corpus.synthesise):
        stages.fetch(folder, corpus.downloads)
        return folder
    if download:
        raise UserError(f"--download: {reader} defines no DOWNLOADS. Give --corpus DIR.")
    if not corpus.synthesise:
        raise UserError(NO_CORPUS)
    with errors_in(Path(reader)):
        stages.make_stand_in(corpus, data / "standin", inputs=[Path(reader)], seed=seed)
    return data / "standin"


def _read(source: Source, reader: str, reading: Reading) -> tuple[list[Token], "Language"]:
    """Return the corpus's tokens, with the lexicon and the grammar that suit them."""
    from icefall_ext.data.loading import all_files_read, probe_all
    from icefall_ext.data.user_corpus import read_own_corpus
    from icefall_ext.lang.defaults import choose_language

    if reader:
        tokens = _run_reader(source, Path(reader), reading)
    else:
        table = Path(reading.table).resolve() if reading.table else None
        parts, files = read_own_corpus(source.root, table, source.problems)
        source.watched += map(str, files)
        tokens = [Token(name, utterance) for name, part in parts.items() for utterance in part]
    if (names := {token.part for token in tokens}) not in ({"all"}, {"train", "test"}):
        source.problems.append(
            f"the utterances are in '{' and '.join(sorted(names))}'; both train and test are "
            "needed, or no split at all"
            if names
            else "there are no utterances"
        )
    utterances = [token.utterance for token in tokens]
    lexicons = [source.root / name for name in LEXICONS]
    lexicons = [Path(reading.lexicon)] if reading.lexicon else lexicons
    lexicon = next(filter(Path.exists, lexicons), lexicons[0]).absolute()
    source.notes += [
        f"{other.name} is not used, as there is {lexicon.name}. Choose one with --lexicon."
        for other in list(filter(Path.exists, lexicons))[1:]
    ]
    grammar = Path(reading.grammar).resolve()
    source.watched += [*(str(path.resolve()) for path in lexicons), str(grammar)]
    source.watched += all_files_read(utterances)
    probe_all(utterances)
    given = lexicon if reading.lexicon or lexicon.exists() else None
    train = [token.utterance for token in tokens if token.part != "test"]
    test = [token.utterance for token in tokens if token.part == "test"]
    language = choose_language(train, given, reading.units, reading.grammar, source.problems, test)
    return tokens, language


def _run_reader(source: Source, reader: Path, reading: Reading) -> list[Token]:
    if reading.table:
        raise UserError(f"--table has no effect, as {reader} reads the corpus. Remove one of them.")
    corpus = load_reader(reader)
    source.archives = corpus.archives
    source.files()  # The reader may open any of them, so all are watched.
    with errors_in(reader):
        found = corpus.read(source)
        tokens = [found] if found is None else list(found)
    for token in tokens:
        if not isinstance(token, Token):
            raise UserError(f"{reader}: read must yield source.utterance(...), and gave {token!r}.")
    return tokens


def _write_summary(source: Source, tokens: list[Token]) -> None:
    summary = [
        f"{name}: {len(part)} utterances of {len({u.speaker for u in part})} speakers, "
        f"{sum(u.seconds for u in part) / 60:.1f} minutes"
        for name, part in utterances_by_part(tokens).items()
    ]
    write_lines(source.out / "validation.txt", [*summary, *source.notes, *source.doubts])
    console.say("\n".join(f"  {line}" for line in summary))


def _copy_published_scores(source: Source, reader: str) -> None:
    """Check the table beside the reader, and copy it to where the report looks."""
    if reader and (table := Path(reader).with_name(PUBLISHED)).exists():
        from icefall_ext.report.published import read_scores

        read_scores(table.parent)
        shutil.copyfile(table, source.out / PUBLISHED)
