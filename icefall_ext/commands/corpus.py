"""Stages 0 and 1 for a user's corpus, in a layout that we know or through the user's own reader."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from icefall_ext.audio.options import Channel
from icefall_ext.corpora import stages
from icefall_ext.corpora.definition import Corpus, errors_in, load_reader
from icefall_ext.corpora.source import Source, location
from icefall_ext.data.data_dir import CUTS
from icefall_ext.data.parts import Sets, into_parts
from icefall_ext.data.tokens import Token, utterances_by_part
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.dictionary import LEXICONS
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step, invocation
from icefall_ext.report.files import PUBLISHED

if TYPE_CHECKING:
    from icefall_ext.lang.defaults import Language

Reader = Annotated[str, "A Python file whose function read(source) lists the corpus's utterances."]
NO_CORPUS = "this recipe has no corpus of its own. Give --corpus DIR."
FOUND = "inventory"  # Stage 0 leaves in this folder what stage 1 hands on, so all is read once.


@dataclass(frozen=True)
class Reading:
    """How a user's corpus is read, and which lexicon and grammar it gets."""

    table: stages.Table = ""
    audio_root: Annotated[str, "The folder from which relative paths of audio count."] = ""
    lhotse_recipe: Annotated[str, "Read the corpus with lhotse's function prepare_NAME."] = ""
    lhotse_options: Annotated[str, "That function's further arguments, as in 'a=1 b=x,y'."] = ""
    normalise: Annotated[
        Literal["auto", "true", "false"],
        "Remove the transcripts' capitals and punctuation. auto does so if they are prose.",
    ] = "auto"
    lexicon: Annotated[str, "The lexicon, if it is not lexicon.txt in the corpus."] = ""
    strip_stress: Annotated[bool, "Remove the stress marks from the lexicon's phones."] = False
    espeak: Annotated[
        str, "Let eSpeak NG pronounce the words that no lexicon has, in this language."
    ] = ""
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
    _take_inventory(path, data, reader, reading, executor)


def _reader_files(reader: str) -> list[Path]:
    return [Path(reader), Path(reader).with_name(PUBLISHED)] if reader else []


def _take_inventory(
    path: Path, data: Path, reader: str, reading: Reading, executor: Executor
) -> None:
    def read(source: Source) -> list[Token]:
        from icefall_ext.data.cuts import as_cut
        from icefall_ext.data.manifests import write_manifest

        parts, language = _read(source, reader, reading, executor)
        if not source.problems:
            for part, utterances in parts.items():
                cuts = map(as_cut, sorted(utterances, key=lambda utterance: utterance.id))
                write_manifest(source.out / FOUND / f"{part}.jsonl.gz", cuts)
            language.write(source.out / FOUND / "local", data / "local")
            _write_summary(source, parts)
            _copy_published_scores(source, reader)
        return [Token(part, utterance) for part, own in parts.items() for utterance in own]

    definition = load_reader(Path(reader)) if reader else Corpus("", read)
    definition = replace(definition, name=f"{path.resolve().name} (own)", read=read)
    record = {"reading": reading}
    stages.take_inventory(definition, path, data, record, _reader_files(reader), lambda *_: None)


def prepare_corpus(
    corpus: str,
    data: Path,
    *,
    reader: Reader = "",
    reading: Reading = Reading(),
    executor: Executor = Executor(),
) -> None:
    """Write <data>/all, or train, dev and test, and in <data>/local a dictionary and grammar.conf.

    If <corpus> is empty, it is the download or the stand-in that check-corpus found for --reader.
    """
    if not corpus and not reader:
        raise UserError(NO_CORPUS)
    if not (corpus := corpus or stages.checked_location(data)):
        raise UserError(f"{data} has no corpus yet. Run icefall-ext check-corpus first.")
    path, found = Path(corpus), data / FOUND
    checked = stages.inventory_step(path, data, {"reading": reading}, _reader_files(reader))
    if not (invocation.only_checks or checked.is_current()):
        _take_inventory(path, data, reader, reading, executor)
    files = sorted(filter(Path.is_file, [*found.glob("*.gz"), *found.glob("local/**/[!.]*")]))
    names = [str(file.relative_to(found)) for file in files]
    step = Step("manifests", data, files, {"corpus": location(path), "files": names})
    if step.is_due():
        with step.running() as out:
            for file, name in zip(files, names, strict=True):
                target = out / name if "/" in name else out / name.partition(".")[0] / CUTS
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)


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


def _read(
    source: Source, reader: str, reading: Reading, executor: Executor
) -> tuple[Sets, "Language"]:
    """Check the corpus. Return its parts, with the lexicon and the grammar that suit them."""
    from icefall_ext.data.loading import all_files_read
    from icefall_ext.data.validation import check_utterances
    from icefall_ext.lang.defaults import choose_language, given_entries
    from icefall_ext.lang.transcripts import normalise_all

    if reading.espeak and reading.units != "auto":
        raise UserError(f"--espeak has no effect with --units {reading.units}. Remove one.")
    sets = _read_sets(source, reader, reading)
    lexicon = _find_lexicon(source, reading.lexicon)
    entries = []
    if lexicon and reading.units == "auto":
        entries = given_entries(lexicon, source.problems, reading.strip_stress)
    utterances = [utterance for own in sets.values() for utterance in own]
    source.notes += normalise_all(utterances, {entry.word for entry in entries}, reading.normalise)
    parts = _transcribed(into_parts(sets, source.notes), source)
    if not (utterances := [utterance for own in parts.values() for utterance in own]):
        source.problems.append("there are no utterances with a transcript")
    source.watched += [str(Path(reading.grammar).resolve()), *all_files_read(utterances)]
    problems, doubts = check_utterances(utterances, reading.channel, reading.rate, executor)
    source.problems += problems
    source.doubts += doubts
    language = choose_language(
        train=parts.get("train") or parts.get("all", []),
        test=[*parts.get("dev", ()), *parts.get("test", ())],
        lexicon=lexicon,
        entries=entries,
        units=reading.units,
        grammar=reading.grammar,
        espeak=reading.espeak,
        problems=source.problems,
    )
    source.notes += language.notes
    return parts, language


def _read_sets(source: Source, reader: str, reading: Reading) -> Sets:
    from icefall_ext.data.layouts import Folder
    from icefall_ext.data.user_corpus import read_own_corpus

    if reading.lhotse_options and not reading.lhotse_recipe:
        raise UserError("--lhotse-options needs --lhotse-recipe.")
    ways = {reader: reader, "--lhotse-recipe": reading.lhotse_recipe, "--table": reading.table}
    if len(given := [name for name, value in ways.items() if value]) > 1:
        raise UserError(f"{given[1]} has no effect, as {given[0]} reads the corpus. Remove one.")
    if reader:
        sets = utterances_by_part(_run_reader(source, Path(reader)))
        if "all" in sets and len(sets) > 1:
            source.problems.append("only some utterances have a split. Give all one, or none")
        return sets
    table, root = (Path(p).resolve() if p else None for p in (reading.table, reading.audio_root))
    if root and not root.is_dir():
        raise UserError(f"--audio-root: {root} is not a folder.")
    if reading.lhotse_recipe:
        kind, sets = f"lhotse's {reading.lhotse_recipe}", _run_lhotse(source, reading)
    else:
        folder = Folder(source.root, table, source.problems, source.doubts, source.watched)
        kind, sets = read_own_corpus(folder, root, source.notes)
    source.notes.insert(0, f"The corpus is read as {kind}.")
    return sets


def _run_lhotse(source: Source, reading: Reading) -> Sets:
    """Run one of lhotse's recipes. What it writes, which may be audio, stays in the inventory."""
    from icefall_ext.data.file_tree import FileTree
    from icefall_ext.data.lhotse_corpus import run_recipe
    from icefall_ext.data.user_corpus import locate

    # The recipes skip what their folder holds already, even if the corpus has changed since.
    home = source.data.resolve() / FOUND / "lhotse"
    shutil.rmtree(home, ignore_errors=True)
    sets = run_recipe(reading.lhotse_recipe, reading.lhotse_options, source.root, home)
    for utterances in sets.values():
        locate(utterances, [source.root, *source.root.parents[:3]])
    source.watched += FileTree(source.root).paths
    return sets


def _find_lexicon(source: Source, given: str) -> Path | None:
    choices = [Path(given)] if given else [source.root / name for name in LEXICONS]
    source.watched += [str(path.resolve()) for path in choices]
    found = [path.absolute() for path in choices if given or path.exists()]
    source.notes += [
        f"{other.name} is not used, as there is {found[0].name}. Choose one with --lexicon."
        for other in found[1:]
    ]
    return next(iter(found), None)


def _transcribed(parts: Sets, source: Source) -> Sets:
    """Leave out what has no transcript. In dev and test, an empty one stands for silence."""
    scored = [part for part in ("dev", "test") if any(u.words for u in parts.get(part, ()))]

    def is_usable(part: str, utterance: Utterance) -> bool:
        return bool(utterance.words) or (part in scored and utterance.text is not None)

    lacking = [u.id for part, own in parts.items() for u in own if not is_usable(part, u)]
    if not lacking:
        return parts
    source.doubts += [f"{name}: has no transcript, and is left out" for name in lacking]
    source.notes.append(f"{len(lacking)} utterances have no transcript, and are left out.")
    kept = {part: [u for u in own if is_usable(part, u)] for part, own in parts.items()}
    return into_parts(kept, source.notes)


def _run_reader(source: Source, reader: Path) -> list[Token]:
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


def _write_summary(source: Source, parts: Sets) -> None:
    summary = [
        f"{name}: {len(part)} utterances of {len({u.speaker for u in part})} speakers, "
        f"{sum(u.seconds for u in part) / 60:.1f} minutes"
        for name, part in parts.items()
    ]
    write_lines(source.out / "validation.txt", [*summary, *source.notes, *source.doubts])
    console.say("\n".join(f"  {line}" for line in summary))


def _copy_published_scores(source: Source, reader: str) -> None:
    """Check the table beside the reader, and copy it to where the report looks."""
    if reader and (table := Path(reader).with_name(PUBLISHED)).exists():
        from icefall_ext.report.published import read_scores

        read_scores(table.parent)
        shutil.copyfile(table, source.out / PUBLISHED)
