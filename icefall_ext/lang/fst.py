"""Build the lexicon transducer, and compose it with a grammar, on kaldifst."""

import struct
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import kaldifst
import numpy as np

from icefall_ext.lang.lang_dir import POSITIONS, SUFFIXES, Lang
from icefall_ext.lang.phone_graph import EPSILON, LARGEST_MINIMISED, PhoneGraph, arc_table
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import write_lines

Fst = Any  # kaldifst.StdVectorFst
FstArc = tuple[int, int, int, int, float]  # source, target, input, output, cost
# Of two homophones that the grammar likes equally, the first in the lexicon wins, and not rounding.
HOMOPHONE_COST = 2e-4
# A ConstFst's file starts with a magic number, its type, its arcs' type and its version.
# Flags, properties and the start state follow, and then the numbers of states and of arcs.
_SIGNATURE = struct.pack("=ii5si8si", 2125659606, 5, b"const", 8, b"standard", 2)
_HEADER = struct.Struct(f"={len(_SIGNATURE)}s20xqq")
_STATE = np.dtype([("final", "f4"), ("first", "u4"), ("arcs", "u4"), ("epsilons", "u4", 2)])
_ARC = np.dtype([("input", "i4"), ("output", "i4"), ("cost", "f4"), ("target", "i4")])


def make_fst(arcs: Iterable[FstArc], finals: Mapping[int, float]) -> Fst:
    """Return an FST with these arcs and final costs. State 0 is the start."""
    fst = kaldifst.StdVectorFst()
    arcs = list(arcs)
    for _ in range(1 + max([0, *finals, *(state for arc in arcs for state in arc[:2])])):
        fst.add_state()
    fst.start = 0
    for source, target, label, output, cost in arcs:
        fst.add_arc(source, kaldifst.StdArc(label, output, cost, target))
    for state, cost in finals.items():
        fst.set_final(state, cost)
    return fst


def fst_arcs(fst: Fst) -> tuple[list[FstArc], dict[int, float]]:
    """Return an FST's arcs and final costs for ``make_fst``, with the start as state 0."""
    swap = {fst.start: 0, 0: fst.start}
    arcs, finals = [], {}
    for line in fst.to_str(show_weight_one=True).splitlines():
        *numbers, cost = line.split()
        source, *rest = map(int, numbers)
        source = swap.get(source, source)
        if rest:
            arcs.append((source, swap.get(rest[0], rest[0]), rest[1], rest[2], float(cost)))
        elif cost != "Infinity":
            finals[source] = float(cost)
    return arcs, finals


def word_symbols(lang: Lang) -> dict[int, str]:
    return dict(enumerate([*lang.words, "#0", "<s>", "</s>"]))


def write_symbols(path: Path, symbols: Mapping[int, str]) -> None:
    write_lines(path, (f"{symbol} {number}" for number, symbol in symbols.items()))


def write_fst(fst: Fst, path: Path) -> None:
    if not fst.write(str(path)):
        raise OSError(f"could not write {path}")


def first_disambiguator(lang: Lang) -> int:
    """Return the input label of #0. Each label below it is a unit plus one."""
    return len(lang.topology.phones) * POSITIONS + 1


def lexicon_arcs(lang: Lang, disambiguated: bool) -> tuple[list[FstArc], dict[int, float]]:
    """Return the arcs and final costs of L, with optional silence at the start and after words.

    Disambiguators end homophones, prefixes of other words and the optional silence, so that the
    composition with a grammar can be determinised.
    """
    spoken = Counter(tuple(units) for word in lang.pronunciations for _, units in word)
    prefixes = {units[:end] for units in spoken for end in range(1, len(units))}
    marks: Counter[tuple[int, ...]] = Counter()
    zero = first_disambiguator(lang)
    # States: 0 before the optional silence, ``ready`` before a word.
    ready, count = (1, 3) if lang.pause else (0, 1)
    arcs: list[FstArc] = []
    if lang.pause:
        unit, taken, skipped = lang.pause
        arcs += [(0, 1, 0, 0, -skipped), (0, 2, unit + 1, 0, -taken)]
        arcs.append((2, 1, zero + 1 if disambiguated else 0, 0, 0.0))
    if disambiguated:
        arcs.append((ready, ready, zero, len(lang.words), 0.0))
    for word, pronunciations in enumerate(lang.pronunciations):
        for weight, units in pronunciations:
            key, labels = tuple(units), [unit + 1 for unit in units]
            if disambiguated and (spoken[key] > 1 or key in prefixes):
                marks[key] += 1
                labels.append(zero + 1 + marks[key])
            states = [ready, *range(count, count + len(labels) - 1), 0]
            count += len(labels) - 1
            arcs.append((ready, states[1], labels[0], word, -weight))
            arcs += [(states[k], states[k + 1], labels[k], 0, 0.0) for k in range(1, len(labels))]
    return arcs, {ready: 0.0}


def phone_symbols(lang: Lang) -> dict[int, str]:
    zero = first_disambiguator(lang)
    last = max(arc[2] for arc in lexicon_arcs(lang, disambiguated=True)[0])
    names = {
        number * POSITIONS + position + 1: phone + suffix
        for number, phone in enumerate(lang.topology.phones)
        for position, suffix in enumerate(SUFFIXES if lang.position_dependent else ("",))
    }
    return {0: "<eps>", **names, **{label: f"#{label - zero}" for label in range(zero, last + 1)}}


def _lexicon(lang: Lang, disambiguated: bool) -> Fst:
    fst = make_fst(*lexicon_arcs(lang, disambiguated))
    kaldifst.arcsort(fst, "olabel")
    return fst


def write_lexicon_files(lang: Lang, directory: Path) -> None:
    """Write the symbol tables and transducers that Kaldi's and OpenFst's tools read."""
    write_symbols(directory / "words.txt", word_symbols(lang))
    write_symbols(directory / "phones.txt", phone_symbols(lang))
    write_fst(_lexicon(lang, disambiguated=False), directory / "L.fst")
    write_fst(_lexicon(lang, disambiguated=True), directory / "L_disambig.fst")


def compose_lexicon(lang: Lang, grammars: Iterable[Fst]) -> list[PhoneGraph]:
    """Return the phone graph (LG) of each grammar. Silent words leave no label in it."""
    lexicon = _lexicon(lang, disambiguated=True)
    word_costs = HOMOPHONE_COST * _earlier_homophones(lang)
    return [_compose(lang, lexicon, grammar, word_costs) for grammar in grammars]


def as_arrays(fst: Fst) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each state's final cost, each arc's source, and the arcs. The start becomes state 0.

    They are read from the end of a ConstFst's file, as no call gives them all at once.
    """
    with tempfile.NamedTemporaryFile() as file:
        write_fst(kaldifst.StdConstFst(fst), Path(file.name))
        content = np.fromfile(file.name, np.uint8)
    signature, num_states, num_arcs = _HEADER.unpack(content[: _HEADER.size].tobytes())
    if (signature, num_states) != (_SIGNATURE, fst.num_states):
        raise UserError(
            "this kaldifst writes a ConstFst in another layout than OpenFst's version 2, which is "
            "the one read here. Install the kaldifst that local/setup.sh installs."
        )
    arcs_start = len(content) - num_arcs * _ARC.itemsize
    states = content[arcs_start - fst.num_states * _STATE.itemsize : arcs_start].view(_STATE)
    arcs, number = content[arcs_start:].view(_ARC), np.arange(fst.num_states)
    number[[0, fst.start]] = fst.start, 0
    arcs["target"] = number[arcs["target"]]
    return states["final"][number], np.repeat(number, states["arcs"]), arcs


def _is_deterministic(grammar: Fst) -> bool:
    _, source, arcs = as_arrays(grammar)
    pairs = np.sort(source << 32 | arcs["input"])
    return bool(arcs["input"].all() and np.diff(pairs).all())


def _earlier_homophones(lang: Lang) -> np.ndarray:
    """Return, by word id, how many words before it in the lexicon can sound the same."""
    seen: Counter[tuple[int, ...]] = Counter()
    counts = np.zeros(len(lang.words))
    for word, ways in enumerate(lang.pronunciations):
        own = {tuple(units) for _, units in ways}
        counts[word] = max((seen[units] for units in own), default=0)
        seen.update(own)
    return counts


def _compose(lang: Lang, lexicon: Fst, grammar: Fst, word_costs: np.ndarray) -> PhoneGraph:
    kaldifst.arcsort(grammar, "ilabel")
    composed = kaldifst.compose(lexicon, grammar)
    if not composed.num_states:
        raise UserError("the grammar accepts no sequence of the lexicon's words.")
    if _is_deterministic(grammar):  # determinising any other might never end
        kaldifst.determinize_star(composed, delta=1e-5)
        if composed.num_states <= LARGEST_MINIMISED:
            kaldifst.minimize_encoded(composed, delta=1e-5)
    final, source, arcs = as_arrays(composed)
    spoken = set(lang.word_ids.values()) - {lang.word_ids[word] for word in lang.silent_words}
    unit = np.where(arcs["input"] < first_disambiguator(lang), arcs["input"] - 1, EPSILON)
    word = np.where(np.isin(arcs["output"], list(spoken)), arcs["output"], 0)
    weight = -arcs["cost"] - word_costs[word]
    ends = np.flatnonzero(np.isfinite(final))
    return PhoneGraph(
        len(final),
        arc_table(source, arcs["target"], unit, word, weight, 0, 0),
        dict(zip(ends.tolist(), (-final[ends]).tolist(), strict=True)),
    )
