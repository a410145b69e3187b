"""Write lexicons and graphs as icefall loads them.

That is by ``k2.Fsa.from_dict(torch.load(path, weights_only=False))``.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import k2
import numpy as np
import torch

from icefall_ext.lang import fst
from icefall_ext.lang.epsilon_free import FINAL, EpsilonFree
from icefall_ext.lang.grammar import read_grammars
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.lang_dir import POSITIONS, Lang
from icefall_ext.pipeline.errors import UserError
from icefall_ext.search.k2_engine import make_fsa


def _transducer(arcs: Sequence[fst.FstArc], finals: Mapping[int, float]) -> Any:
    last = 1 + max(state for arc in arcs for state in arc[:2])
    closing = [(state, last, -1, -1, cost) for state, cost in finals.items()]
    source, target, labels, words, costs = zip(*sorted([*arcs, *closing]), strict=True)
    fsa = make_fsa(source, target, labels, -np.array(costs))
    fsa.aux_labels = torch.tensor(words, dtype=torch.int32)
    return fsa


def write_lexicon(lang: Lang, out: Path) -> None:
    """Write L.pt, L_disambig.pt and their symbols. The tokens are phones without word positions."""
    zero, phones = fst.first_disambiguator(lang), lang.topology.phones

    def token(label: int) -> int:
        return label - zero + len(phones) + 1 if label >= zero else -(-label // POSITIONS)

    for name, disambiguated in (("L.pt", False), ("L_disambig.pt", True)):
        arcs, finals = fst.lexicon_arcs(lang.without_positions(), disambiguated)
        fsa = _transducer([(s, t, token(i), o, cost) for s, t, i, o, cost in arcs], finals)
        torch.save(fsa.as_dict(), out / name)
    marks = [f"#{n}" for n in range(max(arc[2] for arc in arcs) - zero + 1)]
    fst.write_symbols(out / "tokens.txt", dict(enumerate(["<eps>", *phones, *marks])))
    fst.write_symbols(out / "words.txt", fst.word_symbols(lang))


def ctc_graph(lang: Lang, lang_dir: Path) -> Any:
    """Return HLG for a CTC network whose outputs are the blank and then the phones."""
    grammars, _ = read_grammars(lang_dir, lang)
    _require_one_graph(len(grammars))
    (graph,) = fst.compose_lexicon(lang.without_positions(), grammars)
    arcs = [(s, t, unit // POSITIONS + 1, w, -weight) for s, t, unit, w, weight, _, _ in graph.arcs]
    words = _transducer(arcs, {state: -weight for state, weight in graph.finals.items()})
    words = k2.connect(k2.remove_epsilon(words))
    words.aux_labels = words.aux_labels.remove_values_eq(0)
    topology = k2.ctc_topo(len(lang.topology.phones))
    return _finished(k2.compose(topology, k2.arc_sort(words), inner_labels="tokens"))


def hmm_graph(graphs: Graphs, transitions: np.ndarray) -> Any:
    """Return HLG for a model's pdfs. Its ``lm_scores`` are the grammar's part of its scores."""
    _require_one_graph(len(graphs.start))
    flat = EpsilonFree.of(graphs)
    labels = np.where(flat.entered == FINAL, -1, graphs.nodes.pdf[flat.entered])
    fsa = make_fsa(flat.source, flat.target, labels, flat.weights(graphs.weighted(transitions)))
    endings = (flat.entered == FINAL).tolist()
    words = zip(flat.words(graphs), endings, strict=True)
    fsa.aux_labels = k2.RaggedTensor(
        [[*w.tolist(), -1] if ends else w.tolist() for w, ends in words]
    )
    fsa.lm_scores = torch.from_numpy(flat.weights(graphs).astype(np.float32))
    return _finished(fsa)


def _require_one_graph(count: int) -> None:
    if count > 1:
        raise UserError(
            f"HLG.pt holds one grammar, and this lang directory has {count} closed sets."
        )


def _finished(fsa: Any) -> Any:
    if not hasattr(fsa, "lm_scores"):
        fsa.lm_scores = fsa.scores.clone()
    return k2.arc_sort(k2.connect(fsa))


def write_graph(fsa: Any, out: Path) -> None:
    torch.save(fsa.as_dict(), out / "HLG.pt")
