"""The steps that tune and decode."""

from pathlib import Path
from typing import Annotated

from icefall_ext.audio.options import Channel
from icefall_ext.commands import scoring
from icefall_ext.commands.inputs import training_inputs
from icefall_ext.data.data_dir import description_files
from icefall_ext.features.index import feature_files
from icefall_ext.lang.options import grammar_files, graph_files
from icefall_ext.models.options import (
    WEIGHTS,
    DecodeOptions,
    FmllrOptions,
    TuningOptions,
    model_files,
)
from icefall_ext.pipeline import console
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_json
from icefall_ext.pipeline.step import Step
from icefall_ext.search.options import BeamOptions, SearchOptions, require_engine

ModelDir = Annotated[Path | None, "the model's directory (default: the one above the output)"]
SkipScoring = Annotated[bool, "only write the hypotheses"]


def tune_weights(
    data: Path,
    lang: Path,
    model: Path,
    tuning: Path,
    *,
    options: TuningOptions = TuningOptions(),
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Choose the language weight and insertion penalty on held-out speakers of training data.

    A GMM's ladder is trained again without those speakers. A network has held them out.
    """
    inputs = [*training_inputs(data, lang), *grammar_files(lang), *model_files(model)]
    step = Step("weights", tuning, inputs, [options, search])
    if step.is_due():
        from icefall_ext.decoding.weights import choose_weights
        from icefall_ext.models.acoustic import AcousticModel
        from icefall_ext.models.directories import read_data_for

        with step.running() as out:
            trained = AcousticModel.read(model)
            training = read_data_for(trained, model, data, lang, search, executor)
            choice = choose_weights(trained, training, lang, options)
            write_json(out / WEIGHTS, choice)
            console.say(
                f"  weight {choice['lm_weight']:g} and penalty {choice['word_penalty']:g} give "
                f"{choice['held_out_wer']:.1f}% errors on held-out speakers"
            )


def _decode(
    graph: Path,
    data: Path,
    out_dir: Path,
    model: Path | None,
    options: DecodeOptions,
    fmllr: FmllrOptions | None,
    skip_scoring: bool,
    search: SearchOptions,
    executor: Executor,
) -> None:
    model = model or out_dir.absolute().parent
    inputs = [*graph_files(graph), *model_files(model), *feature_files(data)]
    inputs += [path for path in description_files(data) if path.name != "text"]
    inputs += [options.weights / WEIGHTS] if options.weights else []
    step = Step("hypotheses", out_dir, inputs, [options, fmllr, search])
    if step.is_due():
        require_engine(search)
        from icefall_ext.decoding.decode_dir import decode_into

        with step.running() as out:
            decode_into(out, graph, data, model, options, fmllr, search, executor)
            Step("scores", out_dir).discard()
    if not skip_scoring:
        scoring.score(data, graph, out_dir)


def decode(
    graph: Path,
    data: Path,
    decode_dir: Path,
    *,
    model: ModelDir = None,
    options: DecodeOptions = DecodeOptions(),
    skip_scoring: SkipScoring = False,
    search: SearchOptions = SearchOptions(),
    executor: Executor = Executor(),
) -> None:
    """Recognise a data directory, and score it. With k2, also write lattices and n-best lists."""
    _decode(graph, data, decode_dir, model, options, None, skip_scoring, search, executor)


def decode_fmllr(
    graph: Path,
    data: Path,
    decode_dir: Path,
    *,
    model: ModelDir = None,
    options: DecodeOptions = DecodeOptions(),
    fmllr: FmllrOptions = FmllrOptions(),
    skip_scoring: SkipScoring = False,
    search: SearchOptions = SearchOptions(),
    executor: Executor = Executor(),
) -> None:
    """Recognise in three passes, adapting to each speaker on the hypotheses of the pass before."""
    _decode(graph, data, decode_dir, model, options, fmllr, skip_scoring, search, executor)


def recognize(
    model_dir: Path,
    *files: Path,
    graph: Annotated[Path | None, "the graph directory (default: <model_dir>/graph)"] = None,
    closed_set: Annotated[str, "which, if the graph has several"] = "",
    same_speaker: Annotated[bool, "normalise and adapt over all the files together"] = False,
    resample: Annotated[bool, "convert audio at other rates instead of refusing it"] = False,
    channel: Channel = "",
    front_end: Annotated[str, "your own, if the model was trained on it"] = "",
) -> None:
    """Print each audio file's name, a tab, and the words in it."""
    from icefall_ext.decoding.api import Recognizer

    recognizer = Recognizer(model_dir, graph, front_end, resample)
    features = recognizer.file_features(files, channel)
    for path, words in zip(
        files, recognizer.decode(features, closed_set, same_speaker), strict=True
    ):
        print(f"{path}\t{' '.join(words)}")
