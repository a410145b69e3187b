"""Measure how well a grammar fits transcripts: its perplexity, and the words that it lacks."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.fst import Fst, fst_arcs
from icefall_ext.lang.grammar import read_grammars
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.pipeline import console
from icefall_ext.pipeline.tables import write_rows

COLUMNS = ("test", "utterances", "words", "unknown", "unknown_percent", "rejected", "perplexity")
END = -1  # the label of a sentence's end
States = dict[int, float]  # the cost of reaching each


class Acceptor:
    """This scores sentences. A back-off arc is taken only where the word has no arc."""

    def __init__(self, grammar: Fst, back_off: int) -> None:
        arcs, finals = fst_arcs(grammar)
        self._arcs: dict[tuple[int, int], list[tuple[int, float]]] = defaultdict(list)
        for source, target, label, _, cost in arcs:
            self._arcs[source, 0 if label == back_off else label].append((target, cost))
        self._arcs |= {(state, END): [(END, cost)] for state, cost in finals.items()}
        self.vocabulary = {label for _, label in self._arcs}

    def _after(self, states: States, label: int) -> tuple[States, list[int]]:
        """Return the states after a word, and those from which nothing led on."""
        reached: States = {}
        waiting, ends = list(states.items()), []
        while waiting:
            state, cost = waiting.pop()
            if arcs := self._arcs.get((state, label)):
                for target, own in arcs:
                    reached[target] = min(cost + own, reached.get(target, math.inf))
            elif arcs := self._arcs.get((state, 0)):
                waiting += [(target, cost + own) for target, own in arcs]
            else:
                ends.append(state)
        return reached, ends

    def cost(self, labels: Sequence[int | None]) -> float:
        """Return the negative log probability. An unknown word, None, only clears the history."""
        states: States = {0: 0.0}
        for label in [*labels, END]:
            if label is not None:
                states = self._after(states, label)[0]
            elif states:
                states = dict.fromkeys(self._after(states, END - 1)[1], min(states.values()))
        return states.get(END, math.inf)


def write_perplexities(
    utterances: Sequence[Utterance], name: str, lang_dir: Path, out: Path
) -> None:
    """Write and print a row for each test set. Its ends of sentences count, as in SRILM's ppl.

    The perplexity of a closed set is its number of alternatives.
    """
    lang, tests = Lang.read(lang_dir), defaultdict(list)
    grammars, closed_sets = read_grammars(lang_dir, lang)
    acceptors = [Acceptor(grammar, len(lang.words)) for grammar in grammars]
    vocabulary = {label for acceptor in acceptors for label in acceptor.vocabulary}
    known = {word: number for word, number in lang.word_ids.items() if number in vocabulary}
    silent, rows = set(lang.silent_words), []
    for utterance in utterances:
        tests[utterance.conditions.get("test", name)].append(utterance)
    for test, own in sorted(tests.items()):
        sums: Counter[str] = Counter()
        cost = 0.0
        for utterance in own:
            labels = [known.get(word) for word in utterance.words if word not in silent]
            sums.update(words=len(labels), unknown=labels.count(None))
            if closed_sets:
                offering = (s for s in closed_sets.values() if " ".join(utterance.words) in s)
                found, events = math.log(min(map(len, offering), default=math.inf)), 1
            else:
                found, events = acceptors[0].cost(labels), len(labels) - labels.count(None) + 1
            if found < math.inf:
                cost += found
            sums.update({"events": events} if found < math.inf else {"rejected": 1})
        perplexity = f"{math.exp(min(cost / sums['events'], 700)):.1f}" if sums["events"] else ""
        share = f"{100 * sums['unknown'] / max(sums['words'], 1):.2f}"
        rows.append(
            [test, len(own), sums["words"], sums["unknown"], share, sums["rejected"], perplexity]
        )
        rejected = (
            f", and {sums['rejected']} transcripts are outside it" if sums["rejected"] else ""
        )
        console.say(
            f"  {test}: the grammar's perplexity is {perplexity or 'undefined'}. {share}% of "
            f"{sums['words']} words are unknown to it (out of vocabulary){rejected}."
        )
    write_rows(out / "perplexity.tsv", COLUMNS, rows)
