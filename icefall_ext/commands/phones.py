"""The steps of phone recognition."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inputs import require_apart, training_inputs
from icefall_ext.data.data_dir import description_files, is_lhotse, read_data_dir, write_data_dir
from icefall_ext.data.facts import FACTS, CorpusFacts
from icefall_ext.lang.options import lang_files
from icefall_ext.models.options import model_files
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.scoring.options import (
    COUNTS,
    LABELS,
    PER_UTT,
    PhoneOrder,
    PhoneTuningOptions,
    loop_dir,
)
from icefall_ext.search.options import BeamOptions

Merge = Annotated[Path | None, "lines of phones that count as one"]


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


def _read_phone_text(phone_data: Path, phones: Sequence[str]) -> dict[str, list[str]]:
    text = {u.id: u.words for u in read_data_dir(phone_data, need_text=True)}
    refuse(
        sorted({phone for string in text.values() for phone in string} - set(phones))[:10],
        f"{phone_data} must come from steps/get_phone_text.sh. These in it are no phones:",
    )
    return text


def make_phone_graph(
    phone_data: Path, lang: Path, model: Path, graph: Path, *, order: PhoneOrder = 2
) -> None:
    """Compile a graph of any phones, with an n-gram model of those in <phone_data>."""
    inputs = [*description_files(phone_data), *lang_files(lang), *model_files(model)]
    step = Step("graph", graph, inputs, order)
    if step.is_due():
        from icefall_ext.lang.lang_dir import Lang
        from icefall_ext.lang.phone_loop import phone_decoding_graph
        from icefall_ext.models.structure import read_structure

        with step.running() as out:
            words = Lang.read(lang)
            text = _read_phone_text(phone_data, words.topology.phones).values()
            phone_decoding_graph(words, text, order, *read_structure(model)).write(out)


def tune_phones(
    data: Path,
    phone_data: Path,
    lang: Path,
    model: Path,
    tuning: Path,
    *,
    options: PhoneTuningOptions = PhoneTuningOptions(),
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Choose the weights of phone recognition, and count its confusions, on held-out speakers.

    <tuning> is for the n-gram model, and <tuning>/loop for a graph of --order 0.
    """
    inputs = [*training_inputs(data, lang), *description_files(phone_data), *model_files(model)]
    step = Step("weights", tuning, inputs, [options, search])
    if step.is_due():
        from icefall_ext.decoding.tuning import tune_for_phones
        from icefall_ext.models.acoustic import AcousticModel
        from icefall_ext.models.directories import read_data_for

        with step.running() as out:
            trained = AcousticModel.read(model)
            training = read_data_for(trained, model, data, lang, search, executor)
            text = _read_phone_text(phone_data, training.lang.topology.phones)
            tune_for_phones(trained, training, text, options, out)


def phone_report_inputs(data: Path, decode_dirs: Sequence[Path], merge: Path | None) -> list[Path]:
    inputs = [path / name for path in decode_dirs for name in (COUNTS, LABELS, PER_UTT)]
    inputs += [loop_dir(path) / COUNTS for path in decode_dirs]
    return [*inputs, data / FACTS, *filter(None, [merge])]


def report_phones(
    data: Path, exp: Path, *decode_dirs: Path, merge: Merge = None, seed: Seed = 0
) -> None:
    """Write <exp>/phones.tsv, phone_confusions.tsv and, for steps/report.sh, <exp>/sections.

    Beside each decode directory DIR lies DIR_loop, of the graph without an n-gram model.
    """
    step = Step("sections", exp, phone_report_inputs(data, decode_dirs, merge), seed)
    if step.is_due():
        from icefall_ext.report.additions import write_additions
        from icefall_ext.report.phones import phone_section

        with step.running() as out:
            (out / "sections").mkdir()
            section = phone_section(decode_dirs, merge, CorpusFacts.read(data), seed, out)
            write_additions(out / "sections", [section])
