"""Estimate the probabilities of each word's pronunciations from their counts in alignments."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from icefall_ext.lang.dictionary import Entry
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import numbered_fields, parse_count, write_lines

Counts = Counter[tuple[str, ...]]  # by a word and its phones


def count_pronunciations(
    utterances: Iterable[Sequence[tuple[str, str]]], entries: Sequence[Entry]
) -> Counts:
    """Count the entries in utterances of (word, phone) pairs, where a word labels its first phone.

    The phones up to the next word may end in an optional silence, which is left out.
    """
    known = {(entry.word, *entry.phones) for entry in entries}
    counts: Counts = Counter()
    for pairs in utterances:
        runs: list[list[str]] = [[]]  # The first takes the silence before all words.
        for word, phone in pairs:
            if word:
                runs.append([word])
            runs[-1].append(phone)
        counts.update(run if run in known else run[:-1] for run in map(tuple, runs[1:]))
    foreign = sorted({run[0] for run in counts.keys() - known})
    refuse(foreign, "the alignments were made with other pronunciations of these words:")
    return counts


def write_counts(path: Path, counts: Counts) -> None:
    write_lines(path, (f"{count} {' '.join(spoken)}" for spoken, count in counts.most_common()))


def read_counts(path: Path) -> Counts:
    """Read lines of a count, a word and its phones. Kaldi lists optional silence as <eps>."""
    counts: Counts = Counter()
    for where, (count, *spoken) in numbered_fields(path):
        if len(spoken) < 2:
            raise UserError(f"{where}: expected a count, a word and its phones.")
        if spoken[0] != "<eps>":
            counts[tuple(spoken)] += parse_count(count, where)
    if not counts:
        raise UserError(f"{path} has no counts. Run steps/get_prons.sh.")
    return counts


def weighted(entries: Sequence[Entry], counts: Counts, max_normalize: bool) -> list[Entry]:
    """Return the entries with each count plus one, over the word's sum or its largest."""
    unknown = counts.keys() - {(entry.word, *entry.phones) for entry in entries}
    refuse(sorted(map(" ".join, unknown)), "the lexicon lacks these counted pronunciations:")
    smoothed = [counts[(entry.word, *entry.phones)] + 1 for entry in entries]
    by_word = defaultdict(list)
    for entry, count in zip(entries, smoothed, strict=True):
        by_word[entry.word].append(count)
    total = max if max_normalize else sum
    return [
        entry._replace(probability=count / total(by_word[entry.word]))
        for entry, count in zip(entries, smoothed, strict=True)
    ]
