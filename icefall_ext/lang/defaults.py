"""Choose a lexicon and a grammar for a user's own corpus."""

import shlex
import shutil
import statistics
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from icefall_ext.data.task_files import write_dictionary
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.arpa import DECOMPRESSORS, unigrams
from icefall_ext.lang.dictionary import RESERVED_WORDS, Dictionary, Entry, read_lexicon
from icefall_ext.lang.options import REQUEST
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json, write_json, write_lines

OOV, SILENCE = "<UNK>", "SIL"
SILENCES = ("SIL", "sil", "SPN", "spn", "NSN", "sp")
MOST_WHOLE_WORDS, FEWEST_EXAMPLES = 100, 10
LARGEST_LOOP = 1000  # words, beyond which a loop is no default: it would find little
MOST_LISTED = 50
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
    entries: list[Entry] | None = None,
    espeak: str = "",
) -> Language:
    """Choose phones, whole words or letters, and a grammar. Add any faults to ``problems``.

    ``entries`` are the lexicon's, if it has been read. ``espeak`` is a language of eSpeak NG.
    """
    utterances = [*train, *test]
    counts = Counter(word for utterance in utterances for word in utterance.words)
    reserved = [word for word in RESERVED_WORDS if word in counts]
    problems += [f"'{word}' is reserved, and cannot be in a transcript" for word in reserved]
    if entries is None:
        entries = given_entries(lexicon, problems) if lexicon and units == "auto" else []
    if grammar == "auto" and all(len(u.words) == 1 for u in utterances):
        grammar = "closed"
    elif grammar == "auto":
        size = len({entry.word for entry in entries} or {w for u in train for w in u.words})
        grammar = "bigram" if size > LARGEST_LOOP else "loop"
    if grammar not in GRAMMARS and not Path(grammar).is_file():
        problems.append(f"--grammar: '{grammar}' is no file, nor closed, loop, bigram or trigram")
    notes: list[str] = []
    guessed: list[str] = []
    if lexicon and units == "auto":
        notes.append(f"The models are the phones of {lexicon.name}.")
    if espeak:
        entries, guessed = _with_espeak(entries, counts.keys(), grammar, espeak, notes)
    if lexicon and units == "auto":
        known = {OOV, *(entry.word for entry in entries)}
        missing = [
            f"{w} ({n} times)" for w, n in counts.most_common() if entries and w not in known
        ]
        if grammar == "closed" or len(missing) == len(counts):
            problems += [f"{lexicon} lacks {word}" for word in missing]
        elif missing:
            more = f" and {len(missing) - MOST_LISTED} more" if missing[MOST_LISTED:] else ""
            listed = ", ".join(missing[:MOST_LISTED]) + more
            notes.append(f"These words are not in the lexicon, and count as errors: {listed}.")
    chosen = _for_training_set(train, test, entries, units, grammar)
    request = {"lexicon": bool(entries), "units": units, "grammar": grammar, "notes": chosen.notes}
    request |= {"guessed": guessed} if guessed else {}
    notes += chosen.notes
    if lexicon and units != "auto":
        notes.insert(-1, f"{lexicon.name} is not used, because of --units {units}.")
    return replace(chosen, notes=notes, request=request)


def _with_espeak(
    entries: list[Entry], spoken: Collection[str], grammar: str, language: str, notes: list[str]
) -> tuple[list[Entry], list[str]]:
    """Pronounce the words that the lexicon lacks, an ARPA model's too.

    Return all entries, and the words that have one only because a transcript has them.
    """
    from icefall_ext.lang.espeak_lexicon import pronounce

    is_arpa = grammar not in GRAMMARS and Path(grammar).is_file()
    modelled = unigrams(Path(grammar)) if is_arpa else set()
    lacking = {*spoken, *modelled} - {OOV, *RESERVED_WORDS, *(entry.word for entry in entries)}
    if added := pronounce(sorted(lacking), language, entries):
        phones = "converted to the lexicon's phones" if entries else "in its own phones"
        notes.append(
            f"The pronunciations of {len(added)} words are model-labelled, by eSpeak NG for "
            f"{language}, {phones}."
        )
    return sorted([*entries, *added]), [e.word for e in added if e.word not in modelled]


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
        # A word must not enter the lexicon, and so the grammar, because the test set has it.
        unseen = set(request.get("guessed", ())) - {word for u in train for word in u.words}
        own_entries = [e for e in entries if grammar == "closed" or e.word not in unseen]
        language = _for_training_set(train, test, own_entries, request["units"], grammar)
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
    sentences = trained | {" ".join(u.words) for u in test if u.words and known >= {*u.words}}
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
    entries = [Entry(word, 1.0, letters_of(word)) for word in words]
    note = "The models are letters. A lexicon of phones would do better."
    return entries, 3, [note, *_spelled_alike(entries)]


def _arpa_name(path: str) -> str:
    return "lm.arpa" + (suffix if (suffix := Path(path).suffix) in DECOMPRESSORS else "")


def letters_of(word: str) -> tuple[str, ...]:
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


def given_entries(lexicon: Path, problems: list[str], strip_stress: bool = False) -> list[Entry]:
    """Return a lexicon's entries, or else add its faults to ``problems``."""
    try:
        return read_lexicon(lexicon, strip_stress=strip_stress)
    except UserError as error:
        problems.append(str(error))
        return []
