"""This module writes k2's lattices in Kaldi's text form, and n-best lists."""

import gzip
from pathlib import Path

import kaldifst
import numpy as np

from icefall_ext.decoding.options import LATTICE_BEAM, NBEST, DecodeOptions, Weights
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.decoding.word_lattices import FrameArc, WordAligner
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.fst import fst_arcs, make_fst
from icefall_ext.search.k2_engine import K2Search, Lattice


def write_lattices(
    decoder: Decoder,
    weights: Weights,
    variants: np.ndarray,
    options: DecodeOptions,
    out: Path,
) -> None:
    search, graphs = decoder.search(weights), decoder.graph.graphs
    assert isinstance(search, K2Search)
    beam, count = options.lattice_beam or LATTICE_BEAM, options.nbest or NBEST
    flat, names, scorers = search.flat, decoder.graph.words, decoder.scorers().values()
    words, grammar = flat.words(graphs), flat.weights(graphs)
    scaled = weights.lm_weight * (grammar - weights.word_penalty * words.lengths)
    aligner = WordAligner(flat, graphs, decoder.model.topology, weights)

    def arcs_of(lattice: Lattice) -> list[FrameArc]:
        costs = (-grammar[lattice.arc], scaled[lattice.arc] - lattice.score)
        columns = (lattice.source, lattice.target, lattice.arc, *costs)
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def work(shard: range) -> tuple[str, str]:
        features = decoder.frames[shard]
        found = [search.lattices(decoder.scores(shard, features, s), beam) for s in scorers]
        texts, rows = [], []
        for offset, item in enumerate(shard):
            if (lattice := found[variants[item]].get(offset)) is None:
                continue
            name, arcs = decoder.dataset.utterances[item].id, arcs_of(lattice)
            texts.append(f"{name} \n{aligner.text(arcs)}\n")
            for rank, (score, best) in enumerate(_n_best(arcs, words, weights, count), 1):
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
    arcs: list[FrameArc], words: Ragged, weights: Weights, count: int
) -> list[tuple[float, list[int]]]:
    """Return the best distinct word sequences, each with the log score of its best path."""
    lm_weight, penalty = weights
    final = max(arc[1] for arc in arcs)
    spare, steps = final + 1, []
    for source, target, arc, grammar, acoustic in arcs:
        labels = words[arc].tolist()
        cost = acoustic + lm_weight * (grammar + penalty * len(labels))
        *earlier, word = labels or [0]
        for extra in earlier:
            steps.append((source, spare, extra, extra, 0.0))
            source, spare = spare, spare + 1
        steps.append((source, target, word, word, cost))
    fst = make_fst(steps, {final: 0.0})
    kaldifst.determinize_star(fst)
    shortest, finals = fst_arcs(kaldifst.shortest_path(fst, count))
    following = {step[0]: step for step in shortest}
    paths = []
    for first in (step for step in shortest if step[0] == 0):
        route = [first]
        while route[-1][1] in following:
            route.append(following[route[-1][1]])
        cost = sum(step[4] for step in route) + finals[route[-1][1]]
        paths.append((-cost, [step[2] for step in route if step[2]]))
    return sorted(paths or [(-finals[0], [])], reverse=True)
