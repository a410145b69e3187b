"""Choose a lexicon and a grammar for a user's own corpus."""

import shlex
import shutil
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from icefall_ext.data.task_files import Pronunciation, write_dictionary
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.dictionary import RESERVED_WORDS, read_lexicon
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import write_lines

OOV, SILENCE = "<UNK>", "SIL"
SILENCES = ("SIL", "sil", "SPN", "spn", "NSN", "sp")
MOST_WHOLE_WORDS, FEWEST_EXAMPLES = 100, 10
SECONDS_PER_STATE = 0.045
ORDERS = {"bigram": 2, "trigram": 3}


@dataclass(frozen=True)
class Language:
    lexicon: list[Pronunciation]
    states: int  # per phone
    grammar: str  # closed, loop, bigram, trigram, or an ARPA file
    sentences: list[str]
    notes: list[str]

    def write(self, local: Path, final: Path) -> None:
        """Write ``dict/`` and ``grammar.conf`` into a folder that will move to ``final``."""
        lexicon = list(self.lexicon)
        if all(word != OOV for word, _ in lexicon):
            lexicon.append((OOV, [SILENCE]))
        used = {SILENCE, *(phone for _, phones in lexicon for phone in phones)}
        silence, hmm = [p for p in SILENCES if p in used], f"hmm {self.states} 0.75 <nonsilence>"
        write_dictionary(local / "dict", lexicon, silence, [SILENCE], [hmm])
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
        known = {OOV, *(word for word, _ in entries)}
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
        entries = [(word, [f"w:{word}"]) for word in words]
        notes = [f"The models are {len(words)} whole words, of {states} states each."]
    else:
        entries = [(w, [c for c in w.lower() if c.isalnum()] or ["other"]) for w in words]
        notes = ["The models are letters. A lexicon of phones would do better."]
    names = {"closed": f"a closed set of {len(sentences)}", "loop": "a loop of all words"}
    names |= {order: f"a {order} model of the training transcripts" for order in ORDERS}
    notes.append(f"The grammar is {names.get(grammar, Path(grammar).name)}.")
    return Language(entries, states, grammar, sentences, notes)


def _read_entries(lexicon: Path, problems: list[str]) -> list[Pronunciation]:
    try:
        return [(entry.word, entry.phones) for entry in read_lexicon(lexicon, weighted=False)]
    except UserError as error:
        problems.append(str(error))
        return []
