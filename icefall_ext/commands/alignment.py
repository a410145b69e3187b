"""These steps align transcripts, and write their times."""

from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inputs import alignment_files, dataset_files, training_inputs
from icefall_ext.commands.unused import say_unused
from icefall_ext.lang.options import store_lang
from icefall_ext.models.kinds import history_of
from icefall_ext.models.options import BoostSilence, FmllrChanges, FmllrOptions, model_files
from icefall_ext.models.unaligned import warn_of_unaligned
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.step import Step
from icefall_ext.search.options import SearchOptions, require_engine


def _align(
    data: Path,
    lang: Path,
    src: Path,
    ali: Path,
    boost_silence: float,
    fmllr: FmllrOptions | None,
    search: SearchOptions,
    executor: Executor,
) -> None:
    if search.engine != "k2":
        say_unused("without --engine k2", search, "device")
    inputs = [*training_inputs(data, lang), *model_files(src)]
    step = Step("alignments", ali, inputs, [boost_silence, fmllr, search])
    if step.is_due():
        require_engine(search)
        from icefall_ext.models.alignment import align, list_unaligned
        from icefall_ext.models.directories import read_data_for
        from icefall_ext.models.gmm.model import Model

        with step.running() as out:
            model = Model.read(src)
            training = read_data_for(model, src, data, lang, search, executor)
            alignments = align(training, model, boost_silence, fmllr)
            alignments.write(out, training.dataset, training.lang.words)
            if ali.resolve() != src.resolve():
                model.write(out)
                store_lang(lang, out)
                list_unaligned(alignments.aligned, training.dataset, out)
    warn_of_unaligned(ali)


def align_si(
    data: Path,
    lang: Path,
    src: Path,
    ali: Path,
    *,
    boost_silence: BoostSilence = 1.0,
    search: SearchOptions = SearchOptions(),
    executor: Executor = Executor(),
) -> None:
    """Align the transcripts with the model in <src>, without adapting to speakers."""
    _align(data, lang, src, ali, boost_silence, None, search, executor)


def align_fmllr(
    data: Path,
    lang: Path,
    src: Path,
    ali: Path,
    *,
    boost_silence: BoostSilence = 1.0,
    fmllr: FmllrChanges = FmllrChanges(),
    search: SearchOptions = SearchOptions(),
    executor: Executor = Executor(),
) -> None:
    """Align the transcripts in two passes, adapting to each speaker between them."""
    _align(data, lang, src, ali, boost_silence, fmllr.for_model(history_of(src)), search, executor)


def get_train_ctm(
    data: Path,
    lang: Path,
    ali: Path,
    dest: Path | None = None,
    *,
    textgrids: Annotated[bool, "Also write a Praat TextGrid for each utterance."] = True,
    prefer: Annotated[Path | None, "Let this CTM's phones replace the aligned ones."] = None,
) -> None:
    """Write alignments with times: ctm (words), phones.ctm and textgrids/, in <dest> or <ali>."""
    inputs = [*dataset_files(data), *alignment_files(ali)]
    step = Step("time_marks", dest or ali, [*inputs, *filter(None, [prefer])], textgrids)
    if step.is_due():
        from icefall_ext.data.ctm import prefer_labels
        from icefall_ext.decoding.time_marks import write_time_marks
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.models.alignment import Alignments
        from icefall_ext.models.structure import read_structure

        with step.running() as out:
            dataset = Dataset.read(data, Executor())
            dataset.kind.require_all_frames(data, "tell times")
            alignments, words = Alignments.read(ali, dataset)
            write_time_marks(alignments, words, dataset, read_structure(ali)[0], textgrids, out)
            if prefer and prefer.exists():
                prefer_labels(out / "phones.ctm", prefer)
