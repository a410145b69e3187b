"""Build the graph of phone recognition, a loop of phones weighted by an n-gram model."""

import math
from collections.abc import Iterable, Sequence

from icefall_ext.lang.expansion import expand
from icefall_ext.lang.graph_dir import DecodingGraph, structure_digest
from icefall_ext.lang.lang_dir import BEGIN, END, INSIDE, POSITIONS, SINGLE, Lang
from icefall_ext.lang.ngrams import Ngrams, estimate_ngrams
from icefall_ext.lang.phone_graph import EPSILON, Arc, PhoneGraph
from icefall_ext.lang.phone_graph import JoinedGraphs
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import POSITION, Tree

History = tuple[str, ...]


def phone_decoding_graph(
    lang: Lang, transcripts: Iterable[Sequence[str]], order: int, topology: Topology, tree: Tree
) -> DecodingGraph:
    """Return a graph whose words are the non-silence phones. Order 0 makes them equally likely."""
    lang = lang.for_model(topology)
    phones = [phone for phone in topology.phones if phone not in lang.topology.silence]
    if order:
        ngrams = estimate_ngrams(transcripts, phones, order)
    else:
        ngrams = {1: {(p,): (-math.log10(len(phones) + 1), 0.0) for p in [*phones, "</s>"]}}
    graphs = expand(JoinedGraphs.of([_phone_loop(lang, phones, ngrams, tree)]), topology, tree)
    return DecodingGraph(graphs, ["<eps>", *phones], [], structure_digest(topology, tree), {})


def _log_probability(ngrams: dict[int, Ngrams], history: History, word: str) -> float:
    if found := ngrams.get(len(history) + 1, {}).get((*history, word)):
        return found[0] * math.log(10)
    back_off = ngrams.get(len(history), {}).get(history, (0.0, 0.0))[1]
    return back_off * math.log(10) + _log_probability(ngrams, history[1:], word)


def _units(lang: Lang, phones: Sequence[str], tree: Tree) -> list[list[int]]:
    """Return each phone's units: one for each of its word positions, if the tree asks for those."""
    asked = POSITION in tree.key
    used = {unit for word in lang.pronunciations for _, units in word for unit in units}
    alone = [lang.units([phone])[0] for phone in phones]
    return [
        [unit for unit in range(one, one + POSITIONS) if asked and unit in used] or [one]
        for one in alone
    ]


def _phone_loop(
    lang: Lang, phones: Sequence[str], ngrams: dict[int, Ngrams], tree: Tree
) -> PhoneGraph:
    """Return the loop. A state is an n-gram history, and whether a word has begun.

    Silence leaves the history as it is. Without contexts, the arcs that lead to one state first
    meet, and so share the phone's HMM.
    """
    length, units = max(max(ngrams) - 1, 1), _units(lang, phones, tree)
    queue: list[tuple[History, bool]] = [(("<s>",), False)]
    states = {queue[0]: 0}
    steps, finals = [], {}
    for source, (history, within) in enumerate(queue):
        if not within:
            finals[source] = _log_probability(ngrams, history, "</s>")
        for word, (phone, own) in enumerate(zip(phones, units, strict=True), 1):
            weight = _log_probability(ngrams, history, phone)
            for unit in own:
                if unit % POSITIONS in ((INSIDE, END) if within else (SINGLE, BEGIN)):
                    after = ((*history, phone)[-length:], unit % POSITIONS in (BEGIN, INSIDE))
                    if after not in states:
                        states[after] = len(queue)
                        queue.append(after)
                    steps.append((source, states[after], unit, word, weight))
    pause = lang.pause
    arcs: list[Arc] = [(s, s, pause[0], 0, pause[1], 0, 0) for s in finals] if pause else []
    if tree.uses_context:
        return PhoneGraph(len(queue), arcs + [(*step, 0, 0) for step in steps], finals)
    meetings: dict[tuple[int, int, int], int] = {}
    for source, target, unit, word, weight in steps:
        meeting = meetings.setdefault((target, unit, word), len(queue) + len(meetings))
        arcs.append((source, meeting, EPSILON, 0, weight, 0, 0))
    arcs += [(meeting, *step, 0.0, 0, 0) for step, meeting in meetings.items()]
    return PhoneGraph(len(queue) + len(meetings), arcs, finals)
