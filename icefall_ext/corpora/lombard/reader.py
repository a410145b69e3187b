"""A folder of normal and Lombard words with its table, and the two teams of its speakers."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from icefall_ext.corpora.lombard.words import (
    AN4_MARK,
    CLASS_OF,
    COLUMNS,
    NORMAL,
    PRONUNCIATIONS,
    SIMULATED,
    STYLES,
    TEAMS,
    word_of,
)
from icefall_ext.corpora.source import Source
from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.loading import all_files_read
from icefall_ext.data.phone_labels import SILENCE
from icefall_ext.data.task_files import write_dictionary
from icefall_ext.data.tokens import Token
from icefall_ext.data.user_corpus import read_audio_table, tables_among, utterance_of
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.data.validation import check_utterances
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.tables import Row, column_name, write_rows

GENDERS = {"f": "f", "female": "f", "woman": "f", "w": "f", "m": "m", "male": "m", "man": "m"}
LONGEST_WORD = 10.0  # seconds, with the silence around it
PAPERS_SPEAKERS = 48
MOST_SPLITS = 1000  # random splits that are tried, to find one where both teams say every word


def read_lombard(
    source: Source,
    table: str = "",
    channel: str = "",
    rate: int = 0,
    executor: Executor = Executor(),
) -> list[Token]:
    """Return the words that the corpus's table lists, after checking their audio."""
    path = find_table(source.root, table)
    words = read_tokens(source.root, path, source.problems)
    source.watched += [str(source.root), str(path), *all_files_read(words)]
    problems, source.doubts = check_utterances(words, channel, rate, executor)
    source.problems += [*problems, *faults_of(words)]
    _compare_design(source, words)
    return [Token("all", word) for word in words]


def find_table(corpus: Path, given: str) -> Path:
    """Return the table that was given, or else the only one in the corpus's folder."""
    visible = sorted(corpus.glob("[!.]*"))
    tables = [Path(given)] if given else tables_among(visible)
    if len(tables) == 1:
        return tables[0].resolve()
    names = [path.name for path in tables or visible]
    raise UserError(
        f"{corpus} needs one table (.csv or .tsv) with the columns {', '.join(COLUMNS)}, or name "
        f"it with --table. It holds:{listing(names or ['nothing'], 8)}"
    )


def read_tokens(corpus: Path, table: Path, problems: list[str]) -> list[Utterance]:
    """Return the table's tokens. Repetitions are numbered in the order of their files."""
    tokens = [token for _, token in read_audio_table(table, corpus, COLUMNS, _token, problems)]
    counts = Counter[str]()
    for token in sorted(tokens, key=lambda u: (u.audio.source, u.start)):
        name = f"{token.speaker}-{token.text}-{token.conditions['style']}"
        counts[name] += 1
        token.id, token.conditions["repetition"] = f"{name}-{counts[name]}", str(counts[name])
        token.audio.id = token.audio.id or token.id
    return sorted(tokens, key=lambda token: token.id)


def _token(row: Row, recording: Recording) -> Utterance:
    word, gender = word_of(row["word"]), GENDERS.get(row["gender"].lower())
    style = column_name(row["style"])
    if not word:
        raise UserError(f"{row.where}: '{row['word']}' is not one of {' '.join(CLASS_OF)}")
    if not gender:
        raise UserError(f"{row.where}: gender is '{row['gender']}', not f or m")
    if style not in STYLES:
        raise UserError(f"{row.where}: style is '{row['style']}', not one of {', '.join(STYLES)}")
    recording.id = ""  # It takes the id of its first token.
    conditions = {"test": style, "style": style, "vowel_class": CLASS_OF[word]}
    return replace(
        utterance_of(row, recording), id="", text=word, gender=gender, conditions=conditions
    )


def faults_of(tokens: Sequence[Utterance]) -> Iterator[str]:
    """Yield what makes these tokens unfit for the experiment. They must have been probed."""
    genders: dict[str, set[str | None]] = defaultdict(set)
    speakers_of: dict[str | None, set[str]] = defaultdict(set)
    for token in tokens:
        genders[token.speaker].add(token.gender)
        speakers_of[token.text] |= {token.speaker} if token.conditions["style"] == NORMAL else set()
        if token.recording and token.recording.rate and token.seconds > LONGEST_WORD:
            yield (
                f"{token.recording.source}: lasts {token.seconds:.0f} s, and the limit for a word "
                f"is {LONGEST_WORD:.0f} s. Give the columns start and end"
            )
    yield from (f"speaker {name} has two genders" for name, own in genders.items() if len(own) > 1)
    for word in (word for word, speakers in speakers_of.items() if len(speakers) < len(TEAMS)):
        yield f"'{word}' needs normal speech of two speakers or more, so that each team has it"
    if len(speakers_of) < 2:
        yield "there must be at least two different words"


def _compare_design(source: Source, tokens: Sequence[Utterance]) -> None:
    """Note how the corpus differs from the paper's.

    The paper's table is shown beside a corpus of its design, and beside our cut of AN4.
    """
    styles = {token.conditions["style"] for token in tokens}
    genders = Counter({token.speaker: token.gender for token in tokens}.values())
    spoken = {(token.speaker, token.text, token.conditions["style"]) for token in tokens}
    complete = len(spoken) == PAPERS_SPEAKERS * len(CLASS_OF) * 2 and len(styles) == 2
    from_an4, notes = (source.root / AN4_MARK).exists(), source.notes
    if from_an4:
        notes.append(
            "The words are cut from AN4 (Carnegie Mellon University) at model-labelled times."
        )
    if SIMULATED in styles:
        notes.append(
            f"The style {SIMULATED} is simulated from normal speech: nobody spoke in noise."
        )
    if styles == {NORMAL}:
        notes.append("The corpus has no Lombard speech.")
    if missing := [word for word in CLASS_OF if word not in {word for _, word, _ in spoken}]:
        notes.append(f"These words are not in the corpus, and not offered: {' '.join(missing)}.")
    if genders["f"] != genders["m"]:
        notes.append(f"The teams share {genders['f']} women and {genders['m']} men evenly.")
    has_all_speakers = sum(genders.values()) == PAPERS_SPEAKERS
    source.published_counts = has_all_speakers and (complete or from_an4)


def split_teams(tokens: Sequence[Utterance], seed: int) -> dict[str, str]:
    """Return each speaker's team. The women are assigned alternately, and then the men."""
    genders = {token.speaker: token.gender or "" for token in tokens}
    spoken = {(t.speaker, t.text) for t in tokens if t.conditions["style"] == NORMAL}
    wanted = {(team, word) for team in TEAMS for _, word in spoken}
    speakers, rng = sorted(genders), random.Random(seed)
    for _ in range(MOST_SPLITS):
        rng.shuffle(speakers)
        in_turn = enumerate(sorted(speakers, key=genders.__getitem__))
        teams = {speaker: TEAMS[place % len(TEAMS)] for place, speaker in in_turn}
        if not (lacking := wanted - {(teams[speaker], word) for speaker, word in spoken}):
            return teams
    raise UserError(
        "the speakers make no two teams that both have normal speech of every word. "
        f"Add speakers for, or leave out: {' '.join(sorted({str(word) for _, word in lacking}))}"
    )


def write_teams(tokens: Sequence[Utterance], seed: int, data: Path) -> None:
    """Write a fold for each team, which trains on its normal speech and tests on the other."""
    teams = split_teams(tokens, seed)
    genders = {token.speaker: token.gender for token in tokens}
    rows = ([speaker, genders[speaker], teams[speaker]] for speaker in sorted(teams))
    write_rows(data / "teams.tsv", ["speaker", "gender", "team"], rows)
    for team in TEAMS:
        own = [t for t in tokens if teams[t.speaker] == team and t.conditions["style"] == NORMAL]
        write_data_dir(data / "split" / team / "train", own)
        write_data_dir(
            data / "split" / team / "test", [t for t in tokens if teams[t.speaker] != team]
        )


def write_language(tokens: Sequence[Utterance], local: Path) -> None:
    """Write the closed set, its classes, and dictionaries of phones and of whole words."""
    words = [word for word in CLASS_OF if word in {token.text for token in tokens}]
    write_dictionary(local / "dict", [(word, PRONUNCIATIONS[word]) for word in words])
    write_dictionary(
        local / "dict_words",
        [(word, [word]) for word in words],
        topology=["hmm 5 0.8 <nonsilence>", f"hmm 1 0.8 {SILENCE}"],
    )
    write_lines(local / "words.txt", words)
    classes = ([word, "word", CLASS_OF[word]] for word in words)
    write_rows(local / "vowel_classes.tsv", ["phoneme", "kind", "vowel_class"], classes)
