"""This module decodes a data directory, and writes the files of a decode directory."""

from pathlib import Path

import numpy as np

from icefall_ext.data.ctm import hypothesis_lines
from icefall_ext.data.kaldi_dir import write_table
from icefall_ext.decoding.options import DecodeOptions
from icefall_ext.decoding.recognition import Decoder, Hypotheses
from icefall_ext.decoding.stored_transforms import read_transforms, write_transforms
from icefall_ext.decoding.time_marks import can_tell_times
from icefall_ext.features.dataset import Dataset
from icefall_ext.lang.graph_dir import DecodingGraph, structure_digest
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.options import DECODE_FACTS, HYPOTHESES, FmllrOptions
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_json, write_lines
from icefall_ext.pipeline.sheets import write_sheet
from icefall_ext.search.options import SearchOptions


def read_model_and_graph(model_dir: Path, graph_dir: Path) -> tuple[AcousticModel, DecodingGraph]:
    model, graph = AcousticModel.read(model_dir), DecodingGraph.read(graph_dir)
    if graph.structure != structure_digest(model.topology, model.tree):
        raise UserError(
            f"{graph_dir} was made for another model. Run utils/mkgraph.sh for {model_dir}."
        )
    return model, graph


def decode_into(
    out: Path,
    graph_dir: Path,
    data: Path,
    model_dir: Path,
    options: DecodeOptions,
    fmllr: FmllrOptions | None,
    search: SearchOptions,
    executor: Executor,
) -> None:
    (model, graph), weights = read_model_and_graph(model_dir, graph_dir), options.chosen_weights()
    dataset = Dataset.read(data, executor)
    dataset.require_kind(model.features, model.stored_dim, model_dir)
    ids = [utterance.id for utterance in dataset.utterances]

    def write(path: Path, hypotheses: list[list[str]]) -> None:
        path.parent.mkdir(exist_ok=True)
        write_table(path, dict(zip(ids, map(" ".join, hypotheses), strict=True)))

    decoder = Decoder(model, graph, dataset, search, options.variant == "known")
    if options.transforms:
        decoder.frames.adapt(read_transforms(options.transforms, decoder.frames))
    elif fmllr:
        decoder.adapt(weights, fmllr)
    write_transforms(decoder.frames, out)
    found, variants = decoder.recognise(weights, detailed=True)
    write(out / HYPOTHESES, found.spelled(graph.words))
    _write_details(found, graph, dataset, out)
    if options.oracle:
        for setting, hypotheses in zip(options.sweep, decoder.sweep(options.sweep), strict=True):
            write(out / "oracle" / f"hyp_{setting.suffix}.txt", hypotheses)
    if len(names := np.array(list(decoder.scorers()))) > 1:
        write_table(out / "utt2variant", dict(zip(ids, names[variants], strict=True)))
    if search.engine == "k2":
        from icefall_ext.decoding.lattices import write_lattices

        write_lattices(decoder, weights, variants, options, out)
    if failed := [ids[item] for item in np.flatnonzero(np.isinf(found.totals))]:
        console.warn(
            f"{len(failed)} utterances are too short for any hypothesis, "
            f"so their words count as deleted:{listing(failed, 5)}"
        )
    facts = {
        "features": dataset.kind.front_end,
        "weights": weights.suffix,
        "silent_words": graph.silent_words,
        "closed_sets": graph.closed_sets,
    }
    write_json(out / DECODE_FACTS, facts)


def _write_details(found: Hypotheses, graph: DecodingGraph, dataset: Dataset, out: Path) -> None:
    """Write the words with their times and confidences, and a closed set's posteriors."""
    ids = [utterance.id for utterance in dataset.utterances]
    order = sorted(range(len(ids)), key=ids.__getitem__)
    if graph.closed_sets:
        sets = [list(own.items()) for own in graph.closed_sets.values()]
        numbers, posteriors = graph.graph_of(dataset.utterances), found.posteriors
        rows = (
            [ids[item], *sets[numbers[item]][alternative], f"{posterior:.4f}"]
            for item in order
            for alternative, posterior in posteriors[item].tolist()
        )
        write_sheet(out / "posteriors.tsv", ["utterance", "words", "response", "posterior"], rows)
    if can_tell_times(dataset, "write ctm"):
        timed = found.timed(graph.words, dataset.kind.frame_shift)
        write_lines(out / "ctm", hypothesis_lines((ids[item], timed[item]) for item in order))
