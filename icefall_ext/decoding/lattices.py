"""This module writes k2's lattices in Kaldi's text form, and n-best lists."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import kaldifst
import numpy as np

from icefall_ext.decoding.options import DecodeOptions, Weights
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.lang.epsilon_free import FINAL
from icefall_ext.lang.fst import fst_arcs, make_fst
from icefall_ext.search.k2_engine import K2Search, Lattice

# source, target, pdf + 1 or 0, word or 0, grammar cost, acoustic and transition cost
LatticeArc = tuple[int, int, int, int, float, float]


def write_lattices(
    decoder: Decoder,
    weights: Weights,
    variants: np.ndarray,
    options: DecodeOptions,
    out: Path,
) -> None:
    search, graphs = decoder.search(weights), decoder.graph.graphs
    assert isinstance(search, K2Search)
    flat, names, scorers = search.flat, decoder.graph.words, decoder.scorers().values()
    words, grammar = flat.words(graphs), flat.weights(graphs)
    scaled = weights.lm_weight * (grammar - weights.word_penalty * words.lengths)
    labels = np.where(flat.entered == FINAL, 0, graphs.nodes.pdf[flat.entered] + 1)

    def arcs_of(lattice: Lattice) -> Iterator[LatticeArc]:
        spare = int(lattice.target.max()) + 1
        costs = (-grammar[lattice.arc], scaled[lattice.arc] - lattice.score)
        columns = (lattice.source, lattice.target, lattice.arc, labels[lattice.arc], *costs)
        for source, target, arc, label, *cost in zip(*(c.tolist() for c in columns), strict=True):
            *earlier, word = words[arc].tolist() or [0]
            for extra in earlier:
                yield source, spare, 0, extra, 0.0, 0.0
                source, spare = spare, spare + 1
            yield source, target, label, word, cost[0], cost[1]

    def work(shard: range) -> tuple[str, str]:
        features = decoder.frames[shard]
        found = [
            search.lattices(decoder.scores(shard, features, s), options.lattice_beam)
            for s in scorers
        ]
        texts, rows = [], []
        for offset, item in enumerate(shard):
            if (lattice := found[variants[item]].get(offset)) is None:
                continue
            name, arcs = decoder.dataset.utterances[item].id, list(arcs_of(lattice))
            final = int(lattice.target.max())
            lines = (f"{s}\t{t}\t{i}\t{o}\t{g:.7g},{a:.7g}\n" for s, t, i, o, g, a in arcs)
            texts.append(f"{name} \n{''.join(lines)}{final}\n\n")
            for rank, (score, best) in enumerate(_n_best(arcs, final, weights, options.nbest), 1):
                rows.append(f"{name}\t{rank}\t{score:.2f}\t{' '.join(names[w] for w in best)}\n")
        return "".join(texts), "".join(rows)

    with (
        gzip.GzipFile(out / "lat.1.gz", "wb", 1, mtime=0) as lattices,
        (out / "nbest.tsv").open("w", encoding="utf-8") as lists,
    ):
        lists.write("utterance\trank\tscore\twords\n")
        for text, rows in decoder.frames.map(work, "lattices"):
            lattices.write(text.encode())
            lists.write(rows)


def _n_best(
    arcs: list[LatticeArc], final: int, weights: Weights, count: int
) -> list[tuple[float, list[int]]]:
    """Return the best distinct word sequences, each with the log score of its best path."""
    lm_weight, penalty = weights
    fst = make_fst(
        ((s, t, w, w, a + lm_weight * (g + penalty * (w > 0))) for s, t, _, w, g, a in arcs),
        {final: 0.0},
    )
    kaldifst.determinize_star(fst)
    shortest, finals = fst_arcs(kaldifst.shortest_path(fst, count))
    following = {arc[0]: arc for arc in shortest}
    paths = []
    for arc in (arc for arc in shortest if arc[0] == 0):
        route = [arc]
        while route[-1][1] in following:
            route.append(following[route[-1][1]])
        cost = sum(step[4] for step in route) + finals[route[-1][1]]
        paths.append((-cost, [step[2] for step in route if step[2]]))
    return sorted(paths or [(-finals[0], [])], reverse=True)
