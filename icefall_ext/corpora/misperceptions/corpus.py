"""The stimuli of the English Consistent Confusion Corpus, and what its listeners answered."""

from collections import Counter

from icefall_ext.corpora.english_ccc import corpus as english_ccc
from icefall_ext.corpora.source import Source
from icefall_ext.data.data_dir import repeated
from icefall_ext.data.tokens import Token, noting, odd_rates
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import parse_count
from icefall_ext.pipeline.tables import Row, write_rows

TITLE = "Misperceptions"
CREDIT = "Recordings and answers: Marxer, Barker, Cooke and Garcia Lecumberri (2016), CC BY 4.0."
ARCHIVES, DOWNLOADS = english_ccc.ARCHIVES, english_ccc.DOWNLOADS
ANSWERS = "answers.tsv"
ANSWER_COLUMNS = ("utterance", "speaker", "noise", "presented", "response", "count")
HELD_OUT = "held_out.npz"  # in a decode directory: the scores for a held-out training talker
SAID, HEARD = "said", "heard"  # the training sets, by what labels their stimuli


def read(source: Source) -> list[Token]:
    """Return a token for each stimulus, and write the listeners' answers to answers.tsv."""
    tokens, answers, problems = [], [], source.problems
    for row, token in english_ccc.stimuli(source, "masker", "snr", "responses", "counts"):
        with noting(problems):
            if token.recording.num_channels != 2:
                raise UserError(f"{token.recording.source}: needs the word and the masker apart")
            u, masker = token.utterance, row["masker"]
            u.conditions = {"noise": masker, "snr": str(round(row.number("snr")))}
            answers += [[u.id, u.speaker, masker, u.text, *pair] for pair in _counted(row)]
            tokens.append(token)
    problems += odd_rates(tokens)
    problems += [f"two rows are {name}" for name in repeated(t.utterance.id for t in tokens)]
    if not problems and len({token.utterance.speaker for token in tokens}) < 3:
        problems.append("three talkers are needed: one to test, one to hold out and one to train")
    write_rows(source.out / ANSWERS, ANSWER_COLUMNS, answers)
    return tokens


def _counted(row: Row) -> list[tuple[str, int]]:
    """Return a row's answers with their counts, from the commonest."""
    words, counts = row["responses"].lower().split("|"), row["counts"].split()
    if len(words) != len(counts) or not all(map(str.strip, words)):
        raise UserError(f"{row.where}: Responses must have a word for each number of Counts")
    found: Counter[str] = Counter()
    for word, count in zip(words, counts, strict=True):
        found[" ".join(word.split())] += parse_count(count, f"{row.where}: Counts", 1)
    return found.most_common()
