"""Read recorded words: audio files named after them, a table, or Kaldi's or lhotse's files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from icefall_ext.audio.options import AUDIO_SUFFIXES
from icefall_ext.corpora.recorded_words import fastaci
from icefall_ext.corpora.source import Source
from icefall_ext.data.layouts import Folder
from icefall_ext.data.loading import all_files_read, load_samples
from icefall_ext.data.tokens import Token
from icefall_ext.data.user_corpus import (
    read_audio_table,
    read_own_corpus,
    tables_among,
    utterance_of,
)
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.data.validation import check_utterances
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.tables import Row, read_rows

TALKER = "talker"  # the speaker of the recordings that name none
LONGEST, MOST_WORDS = 10.0, 200  # seconds of a recording, and different transcripts


def read_words(
    source: Source,
    table: str = "",
    channel: str = "",
    rate: int = 0,
    executor: Executor = Executor(),
) -> list[Token]:
    """Return the recordings, after checking their audio."""
    words = _described(source, table)
    if words is None:
        words = list(_named_files(source))
    if not words and not source.problems:
        raise UserError(
            f"{source.root} has no audio files such as aba.wav, and no table with the columns file "
            f"and word. It holds:{source.tree.contents()}"
        )
    source.watched += [str(source.root), *all_files_read(words)]
    texts = sorted({word.text or "" for word in words})
    if len(texts) > MOST_WORDS:
        raise UserError(
            f"{source.root} has {len(texts)} different words, and the limit is {MOST_WORDS}. If "
            "its files are not named after their words, add a table with the columns file and word."
        )
    problems, doubts = check_utterances(words, channel, rate, executor)
    source.doubts += doubts
    source.problems += problems or _faults(words, channel)
    if len(texts) < 2:
        source.problems.append(f"there must be at least two different words, and it has: {texts}")
    shown = ", ".join(texts[:20]) + (", ..." if texts[20:] else "")
    source.notes.append(f"There are {len(words)} recordings of {len(texts)} words: {shown}.")
    if not source.problems and fastaci.has_its_tokens(all_files_read(words)):
        source.notes.append(fastaci.CREDIT)
    return [Token("all", word) for word in words]


def _described(source: Source, table: str) -> list[Utterance] | None:
    """Return the utterances of the corpus's table or manifests, or None if it has neither."""
    visible = sorted(source.root.glob("[!.]*"))
    tables = [Path(table)] if table else list(filter(_lists_files, tables_among(visible)))
    if tables[1:]:
        raise UserError(f"name one of these tables with --table:{listing(list(map(str, tables)))}")
    if tables:
        source.watched.append(str(tables[0].resolve()))
        rows = read_audio_table(tables[0].resolve(), source.root, ["file"], _row, source.problems)
        return [utterance for _, utterance in rows]
    if any(re.search(r"^wav\.scp$|\.jsonl(\.gz)?$", path.name) for path in visible):
        folder = Folder(source.root, None, source.problems, source.doubts, source.watched)
        _, sets = read_own_corpus(folder, None, source.notes)
        return [utterance for own in sets.values() for utterance in own]
    return None


def _lists_files(table: Path) -> bool:
    """Tell the corpus's table from others beside it, such as that of the listeners' trials."""
    try:
        read_rows(table, ["file"], noted=[])
    except UserError as error:
        return "needs a header row" not in str(error)
    return True


def _row(row: Row, recording: Recording) -> Utterance:
    if not (text := row["word"] or row["text"]):
        raise UserError(f"{row.where}: no word. Give it in a column named word or text")
    cells = {name: cell for name, cell in row.cells.items() if name != "word"}
    cells |= {"text": text, "speaker": row["speaker"] or TALKER}
    return utterance_of(replace(row, cells=cells), recording)


def _named_files(source: Source) -> Iterator[Utterance]:
    """Yield the word that each file is named after, without the number of a take, as in aba_2."""
    for path in source.files(*AUDIO_SUFFIXES):
        text = re.sub(r"(?<=.)(?:[_-]\d+| \(\d+\))$", "", path.stem)
        speaker = TALKER if path.parent == source.root else path.parent.name
        yield source.utterance(path, text=text, speaker=speaker).utterance


def _faults(words: Sequence[Utterance], channel: str) -> list[str]:
    """Return what makes readable recordings unfit for a threshold."""
    faults = []
    for word in words:
        if word.seconds > LONGEST:
            faults.append(
                f"{word.id}: lasts {word.seconds:.0f} s, and the limit is {LONGEST:.0f} s. Cut it, "
                "or list its words in a table with the columns start and end"
            )
        elif not load_samples(word, channel).std():
            faults.append(f"{word.id}: is silent, so it has no SNR")
    return faults
