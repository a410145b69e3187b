"""These steps recognise phones."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from icefall_ext.commands.decoding import DecodeSettings, Tune, run_tuning, write_default_weights
from icefall_ext.commands.inputs import require_apart, training_inputs
from icefall_ext.data.data_dir import description_files, is_lhotse, write_data_dir
from icefall_ext.data.facts import FACTS, CorpusFacts
from icefall_ext.lang.options import lang_files
from icefall_ext.models.options import model_files
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.retrieval.options import RANKS
from icefall_ext.scoring.options import (
    COUNTS,
    LABELS,
    PER_UTT,
    PhoneOrder,
    PhoneTuningOptions,
    loop_dir,
)
from icefall_ext.search.options import BeamOptions

Merge = Annotated[Path | None, "Count the phones on each line of this file as one."]


def get_phone_text(
    data: Path, lang: Path, model: Path, dest: Path, *, executor: Executor = Executor()
) -> None:
    """Write a data directory whose transcripts are phones. The model picks among pronunciations."""
    require_apart(dest, data)
    step = Step("data", dest, [*training_inputs(data, lang), *model_files(model)])
    if step.is_due():
        from icefall_ext.decoding.phone_text import spoken_phones
        from icefall_ext.models.directories import read_data_for
        from icefall_ext.models.gmm.model import Model

        with step.running() as out:
            aligner = Model.read(model)
            words = read_data_for(aligner, model, data, lang, BeamOptions(), executor)
            pairs = zip(words.dataset.utterances, spoken_phones(words, aligner), strict=True)
            utterances = [replace(u, text=" ".join(phones)) for u, phones in pairs]
            write_data_dir(out, sorted(utterances, key=lambda u: u.id), is_lhotse(data))


def make_phone_graph(
    phone_data: Path, lang: Path, model: Path, graph: Path, *, order: PhoneOrder = 2
) -> None:
    """Compile a graph of any phones, with an n-gram model of those in <phone_data>."""
    inputs = [*description_files(phone_data), *lang_files(lang), *model_files(model)]
    step = Step("graph", graph, inputs, order)
    if step.is_due():
        from icefall_ext.decoding.phone_text import read_phone_text
        from icefall_ext.lang.lang_dir import Lang
        from icefall_ext.lang.phone_loop import phone_decoding_graph
        from icefall_ext.models.structure import read_structure

        with step.running() as out:
            words = Lang.read(lang)
            text = read_phone_text(phone_data, words.topology.phones).values()
            phone_decoding_graph(words, text, order, *read_structure(model)).write(out)


def tune_phones(
    data: Path,
    phone_data: Path,
    lang: Path,
    model: Path,
    tuning: Path,
    *,
    tune: Tune = True,
    options: PhoneTuningOptions = PhoneTuningOptions(),
    decoding: DecodeSettings = "",
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Choose the weights of phone recognition, and count its confusions, on held-out speakers.

    <tuning> is for the n-gram model, and <tuning>/loop for a graph of --order 0.
    """
    if tune:
        run_tuning(data, phone_data, lang, model, tuning, options, decoding, search, executor)
    else:
        write_default_weights(tuning, [".", "loop"])


def report_phones(
    data: Path, exp: Path, *decode_dirs: Path, merge: Merge = None, seed: Seed = 0
) -> None:
    """Write <exp>/phones.tsv, phone_confusions.tsv and, for steps/report.sh, <exp>/sections.

    Beside each decode directory DIR lies DIR_loop, of the graph without an n-gram model.
    """
    write_sections(data, exp, decode_dirs, [], merge, seed)


def write_sections(
    data: Path,
    exp: Path,
    decodes: Sequence[Path],
    ranked: Sequence[Path],
    merge: Path | None,
    seed: int,
) -> None:
    """Write the report's sections on phone decodes, and on the folders of steps/retrieve.sh."""
    inputs = [path / RANKS for path in ranked]
    inputs += [path / name for path in decodes for name in (COUNTS, LABELS, PER_UTT)]
    inputs += [loop_dir(path) / COUNTS for path in decodes]
    step = Step("sections", exp, [*inputs, data / FACTS, *filter(None, [merge])], seed)
    if step.is_due():
        from icefall_ext.report.additions import write_additions
        from icefall_ext.report.phones import phone_section

        with step.running() as out:
            (out / "sections").mkdir()
            corpus = CorpusFacts.read(data)
            sections = [phone_section(decodes, merge, corpus, seed, out)] if decodes else []
            if ranked:
                from icefall_ext.retrieval.rates import retrieval_section

                sections.append(retrieval_section(ranked, corpus, seed, out))
            write_additions(out / "sections", sections)
