"""Choose a lexicon and a grammar for a user's own corpus."""

import shlex
import shutil
import statistics
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from icefall_ext.data.task_files import write_dictionary
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.dictionary import RESERVED_WORDS, Entry, read_lexicon
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import write_lines

OOV, SILENCE = "<UNK>", "SIL"
SILENCES = ("SIL", "sil", "SPN", "spn", "NSN", "sp")
MOST_WHOLE_WORDS, FEWEST_EXAMPLES = 100, 10
SECONDS_PER_STATE = 0.045
ORDERS = {"bigram": 2, "trigram": 3}


@dataclass(frozen=True)
class Language:
    lexicon: list[Entry]
    states: int  # per phone
    grammar: str  # closed, loop, bigram, trigram, or an ARPA file
    sentences: list[str]
    notes: list[str]

    def write(self, local: Path, final: Path) -> None:
        """Write ``dict/`` and ``grammar.conf`` into a folder that will move to ``final``."""
        lexicon = list(self.lexicon)
        if all(entry.word != OOV for entry in lexicon):
            lexicon.append(Entry(OOV, 1.0, (SILENCE,)))
        used = {SILENCE, *(phone for entry in lexicon for phone in entry.phones)}
        silence, hmm = [p for p in SILENCES if p in used], f"hmm {self.states} 0.75 <nonsilence>"
        spoken, weights = [(e.word, e.phones) for e in lexicon], [e.probability for e in lexicon]
        write_dictionary(local / "dict", spoken, silence, [SILENCE], [hmm], weights)
        if self.grammar == "closed":
            write_lines(local / "closed_set.txt", self.sentences)
            option = "closed_set=" + shlex.quote(f"{final}/closed_set.txt")
        elif self.grammar == "loop" or self.grammar in ORDERS:
            option = f"order={ORDERS[self.grammar]}" if self.grammar in ORDERS else "loop=true"
        else:
            name = "lm.arpa.gz" if self.grammar.endswith(".gz") else "lm.arpa"
            shutil.copyfile(self.grammar, local / name)
            option = "arpa=" + shlex.quote(f"{final}/{name}")
        write_lines(local / "grammar.conf", [option])


def choose_language(
    utterances: Sequence[Utterance],
    lexicon: Path | None,
    units: str,
    grammar: str,
    problems: list[str],
) -> Language:
    """Choose phones, whole words or letters, and a grammar. Add any faults to ``problems``."""
    counts = Counter(word for utterance in utterances for word in utterance.words)
    reserved = [word for word in RESERVED_WORDS if word in counts]
    problems += [f"'{word}' is reserved, and cannot be in a transcript" for word in reserved]
    sentences = sorted({" ".join(utterance.words) for utterance in utterances})
    if grammar == "auto":
        grammar = "closed" if all(len(u.words) <= 1 for u in utterances) else "loop"
    if grammar not in ("closed", "loop", *ORDERS) and not Path(grammar).is_file():
        problems.append(f"--grammar: '{grammar}' is no file, nor closed, loop, bigram or trigram")
    words, states = sorted(counts.keys() - {OOV}), 3
    if lexicon and units == "auto":
        entries = _read_entries(lexicon, problems)
        notes = [f"The models are the phones of {lexicon.name}."]
        known = {OOV, *(entry.word for entry in entries)}
        missing = [
            f"{w} ({n} times)" for w, n in counts.most_common() if entries and w not in known
        ]
        if grammar == "closed" or len(missing) == len(counts):
            problems += [f"{lexicon} lacks {word}" for word in missing]
        elif missing:
            notes.append(
                f"These words are not in the lexicon, and count as errors: {', '.join(missing)}."
            )
    elif units == "words" or (
        units == "auto"
        and len(words) <= MOST_WHOLE_WORDS
        and min(counts.values(), default=0) >= FEWEST_EXAMPLES
    ):
        timed = [u for u in utterances if u.words and u.recording and u.recording.rate]
        seconds = statistics.median([u.seconds / len(u.words) for u in timed] or [0.0])
        states = min(max(round(seconds / SECONDS_PER_STATE), 3), 16)
        entries = [Entry(word, 1.0, (f"w:{word}",)) for word in words]
        notes = [f"The models are {len(words)} whole words, of {states} states each."]
    else:
        entries = [Entry(word, 1.0, _letters(word)) for word in words]
        notes = ["The models are letters. A lexicon of phones would do better."]
        notes += _spelled_alike(entries)
    if lexicon and units != "auto":
        notes.append(f"{lexicon.name} is not used, because of --units {units}.")
    names = {"closed": f"a closed set of {len(sentences)}", "loop": "a loop of all words"}
    names |= {order: f"a {order} model of the training transcripts" for order in ORDERS}
    notes.append(f"The grammar is {names.get(grammar, Path(grammar).name)}.")
    return Language(entries, states, grammar, sentences, notes)


def _letters(word: str) -> tuple[str, ...]:
    """Return a word's letters, digits and combining marks, which are the vowels of many scripts.

    A word that has none gets a model of its own.
    """
    lower = word.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower()
    return tuple(c for c in lower if unicodedata.category(c)[0] in "LMN") or (f"w:{word}",)


def _spelled_alike(entries: list[Entry]) -> list[str]:
    words = defaultdict(list)
    for word, _, letters in entries:
        words[letters].append(word)
    groups = [" = ".join(alike) for alike in words.values() if alike[1:]]
    shown = ", ".join(groups[:10]) + (f" and {len(groups) - 10} more" if groups[10:] else "")
    return [f"Only the grammar can tell these words apart: {shown}."] if groups else []


def _read_entries(lexicon: Path, problems: list[str]) -> list[Entry]:
    try:
        return read_lexicon(lexicon)
    except UserError as error:
        problems.append(str(error))
        return []
