"""Choose a lexicon and a grammar for a user's own corpus."""

import shlex
import shutil
import statistics
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from icefall_ext.data.task_files import write_dictionary
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.dictionary import RESERVED_WORDS, Dictionary, Entry, read_lexicon
from icefall_ext.lang.options import REQUEST
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json, write_json, write_lines

OOV, SILENCE = "<UNK>", "SIL"
SILENCES = ("SIL", "sil", "SPN", "spn", "NSN", "sp")
MOST_WHOLE_WORDS, FEWEST_EXAMPLES = 100, 10
SECONDS_PER_STATE = 0.045
ORDERS = {"bigram": 2, "trigram": 3}
GRAMMARS = ("closed", "loop", *ORDERS)


@dataclass(frozen=True)
class Language:
    lexicon: list[Entry]
    states: int  # per phone
    grammar: str  # closed, loop, bigram, trigram, or an ARPA file
    sentences: list[str]
    notes: list[str]
    # A whole corpus's language keeps what the user asked for, to choose again for each fold.
    request: dict[str, Any] = field(default_factory=dict)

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
        elif self.request:
            shutil.copyfile(self.grammar, local / _arpa_name(self.grammar))
            option = "arpa=" + shlex.quote(f"{final}/{_arpa_name(self.grammar)}")
        else:
            option = "arpa=" + shlex.quote(self.grammar)  # the corpus's copy, which folds share
        write_lines(local / "grammar.conf", [option])
        if self.request:
            write_json(local / REQUEST, self.request)


def choose_language(
    train: Sequence[Utterance],
    lexicon: Path | None,
    units: str,
    grammar: str,
    problems: list[str],
    test: Sequence[Utterance] = (),
) -> Language:
    """Choose phones, whole words or letters, and a grammar. Add any faults to ``problems``."""
    utterances = [*train, *test]
    counts = Counter(word for utterance in utterances for word in utterance.words)
    reserved = [word for word in RESERVED_WORDS if word in counts]
    problems += [f"'{word}' is reserved, and cannot be in a transcript" for word in reserved]
    if grammar == "auto":
        grammar = "closed" if all(len(u.words) <= 1 for u in utterances) else "loop"
    if grammar not in GRAMMARS and not Path(grammar).is_file():
        problems.append(f"--grammar: '{grammar}' is no file, nor closed, loop, bigram or trigram")
    entries, notes = [], []
    if lexicon and units == "auto":
        entries = _read_entries(lexicon, problems)
        notes.append(f"The models are the phones of {lexicon.name}.")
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
    chosen = _for_training_set(train, test, entries, units, grammar)
    request = {"lexicon": bool(entries), "units": units, "grammar": grammar, "notes": chosen.notes}
    notes += chosen.notes
    if lexicon and units != "auto":
        notes.insert(-1, f"{lexicon.name} is not used, because of --units {units}.")
    return replace(chosen, notes=notes, request=request)


def write_fold_languages(
    local: Path,
    folds: Mapping[str, Sequence[Sequence[Utterance]]],
    out: Path,
    final: Path,
    notes: Sequence[str],
) -> list[str]:
    """Write FOLD/local for each training and test set, as the request in ``local`` asks.

    Return ``notes``, with those on the whole corpus's language replaced by the folds'.
    """
    request = read_json(local / REQUEST)
    entries = Dictionary.read(local / "dict").entries if request["lexicon"] else []
    grammar, noted = request["grammar"], defaultdict(list)
    for fold, (train, test) in folds.items():
        language = _for_training_set(train, test, entries, request["units"], grammar)
        if grammar not in GRAMMARS:
            language = replace(language, grammar=str(local / _arpa_name(grammar)))
        language.write(out / fold / "local", final / fold / "local")
        for note in language.notes:
            noted[note].append(fold)
    own = [
        note if len(names) == len(folds) else f"{note} (fold {', '.join(names)})"
        for note, names in noted.items()
    ]
    for note in own:
        if note not in request["notes"]:
            console.say(f"  Without the test speakers: {note}")
    return [note for note in notes if note not in request["notes"]] + own


def _for_training_set(
    train: Sequence[Utterance],
    test: Sequence[Utterance],
    lexicon: list[Entry],
    units: str,
    grammar: str,
) -> Language:
    """Return a language in which only a closed set owes anything to ``test``.

    That is part of the task, and nothing is trained or tuned on it. So it also offers the test
    transcripts that the lexicon can spell.
    """
    entries, states, notes = (lexicon, 3, []) if lexicon else _spelling(train, units)
    trained, known = {" ".join(u.words) for u in train}, {entry.word for entry in entries}
    sentences = trained | {" ".join(u.words) for u in test if known.issuperset(u.words)}
    names = {"closed": f"a closed set of {len(sentences)}", "loop": "a loop of all words"}
    names |= {order: f"a {order} model of the training transcripts" for order in ORDERS}
    notes.append(f"The grammar is {names.get(grammar, Path(grammar).name)}.")
    if grammar == "closed" and (added := sentences - trained):
        notes.append(f"{len(added)} of its alternatives occur only in the test set.")
    return Language(entries, states, grammar, sorted(sentences), notes)


def _spelling(train: Sequence[Utterance], units: str) -> tuple[list[Entry], int, list[str]]:
    """Return a lexicon of whole words or of letters, the states of each unit, and notes."""
    counts = Counter(word for utterance in train for word in utterance.words)
    words = sorted(counts.keys() - {OOV})
    if units == "words" or (
        units == "auto"
        and len(words) <= MOST_WHOLE_WORDS
        and min(counts.values(), default=0) >= FEWEST_EXAMPLES
    ):
        timed = [u for u in train if u.words and u.recording and u.recording.rate]
        seconds = statistics.median([u.seconds / len(u.words) for u in timed] or [0.0])
        states = min(max(round(seconds / SECONDS_PER_STATE), 3), 16)
        note = f"The models are {len(words)} whole words, of {states} states each."
        return [Entry(word, 1.0, (f"w:{word}",)) for word in words], states, [note]
    entries = [Entry(word, 1.0, _letters(word)) for word in words]
    note = "The models are letters. A lexicon of phones would do better."
    return entries, 3, [note, *_spelled_alike(entries)]


def _arpa_name(path: str) -> str:
    return "lm.arpa.gz" if path.endswith(".gz") else "lm.arpa"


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
