"""These steps tune the decoder's weights, and decode."""

import os
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from icefall_ext.audio.options import Channel
from icefall_ext.commands import scoring
from icefall_ext.commands.inputs import require_apart, training_inputs
from icefall_ext.commands.isolated_words import ModelDir, SkipScoring, decode_templates
from icefall_ext.commands.kaldi_options import DECODING
from icefall_ext.commands.translation import Translation
from icefall_ext.commands.unused import say_unused
from icefall_ext.data.data_dir import description_files
from icefall_ext.decoding.options import (
    REMEMBERED,
    SEARCH,
    TRANSFORMS,
    DecodeOptions,
    DecodingFmllr,
    Passes,
    Weights,
)
from icefall_ext.features.index import feature_files
from icefall_ext.lang.options import grammar_files, graph_files
from icefall_ext.models.kinds import history_of, is_speaker_adapted, kind_of, model_after
from icefall_ext.models.options import (
    WEIGHTS,
    FmllrChanges,
    FmllrOptions,
    TuningOptions,
    model_files,
)
from icefall_ext.models.templates.options import TEMPLATES
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_json
from icefall_ext.pipeline.options import Limits, convert, read_config
from icefall_ext.pipeline.step import Step, invocation
from icefall_ext.search.options import BeamOptions, SearchOptions, require_engine

Adapt = Annotated[
    Literal["auto", "true", "false"], "Use fMLLR: true, false, or auto for speaker-adapted models."
]
SameSpeaker = Annotated[bool, "Normalise and adapt over all the files together."]
Resample = Annotated[bool, "Convert audio at other sample rates instead of refusing it."]
OwnFrontEnd = Annotated[str, "Name your own front end, if the model was trained with one."]
DecodeSettings = Annotated[
    str, "Search and adapt as steps/decode.sh does with these files as its --settings."
]
Iteration = Annotated[int, "Use the model after this iteration of MMI.", Limits(0, 1000)]
Output = Annotated[
    Literal["words", "ctm", "posteriors"],
    "Print the words, a ctm with their times and confidences, or a closed set's posteriors.",
]
Tune = Annotated[bool, "Search for the best weights. With false, write the default ones."]
T = TypeVar("T", SearchOptions, DecodingFmllr)


def _adaptation(model: Path, adapt: str, changes: FmllrChanges) -> FmllrOptions | None:
    adapting = adapt == "true" or (adapt == "auto" and is_speaker_adapted(model))
    return changes.for_model(history_of(model)) if adapting else None


def _passes_of(settings: str, model: Path, search: BeamOptions) -> Passes:
    """Return how steps/decode.sh searches and adapts, given these files as its --settings."""
    given: dict[str, tuple[str, str]] = {}
    for path in filter(Path.is_file, map(Path, settings.split(","))):
        given |= read_config(path)
    lines = Translation(DECODING, given)(given)

    def value(name: str, annotation: Any, default: Any) -> Any:
        text, where = lines.get(name, (None, ""))
        return default if text is None else convert(text, annotation, where)

    def configured(given: T) -> T:
        values = {f.name: value(f.name, f.type, getattr(given, f.name)) for f in fields(given)}
        return replace(given, **values)

    beams = configured(SearchOptions(**vars(search)))
    fmllr = _adaptation(model, value("adapt", Adapt, "auto"), configured(DecodingFmllr()))
    return Passes(SearchOptions(beams.beam, beams.max_active), fmllr)  # The engines agree.


def tune_weights(
    data: Path,
    lang: Path,
    model: Path,
    tuning: Path,
    *,
    tune: Tune = True,
    dev: Annotated[Path | None, "Tune on this data, and not on held-out training speakers."] = None,
    options: TuningOptions = TuningOptions(),
    decoding: DecodeSettings = "",
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Choose the language model weight and insertion penalty on held-out training speakers.

    A GMM's Gaussians are grown again without them. A network has held them out from the start.
    """
    if tune:
        run_tuning(data, None, lang, model, tuning, options, decoding, search, executor, dev)
    else:
        write_default_weights(tuning, ["."])


def write_default_weights(tuning: Path, folders: list[str]) -> None:
    """Put the decoder's default weights in place of any tuned ones, in these subfolders."""
    step = Step("weights", tuning, options=Weights()._asdict())
    if step.is_due():
        with step.running() as out:
            for folder in folders:
                (out / folder).mkdir(exist_ok=True)
                write_json(out / folder / WEIGHTS, Weights()._asdict())
            console.say("  not tuned: weight {:g} and penalty {:g}".format(*Weights()))


def run_tuning(
    data: Path,
    phone_data: Path | None,
    lang: Path,
    model: Path,
    tuning: Path,
    options: Any,
    decoding: str,
    search: BeamOptions,
    executor: Executor,
    dev: Path | None = None,
) -> None:
    """Tune the weights for the phones of ``phone_data`` if it is given, and else for words."""
    if kind_of(model) == TEMPLATES:
        say_skipped(f"{model} holds word templates, which have no weights to tune")
        return
    grammar = description_files(phone_data) if phone_data else grammar_files(lang)
    inputs = [*training_inputs(data, lang), *grammar, *model_files(model)]
    if dev:
        inputs += training_inputs(dev, lang)
        say_unused("with --dev", options, "folds", "runs", "max_hours")
    elif kind_of(model) in ("network", "fused"):
        say_unused("on a network", options, "folds", "runs", "max_hours")
    passes = _passes_of(decoding, model, search)
    step = Step("weights", tuning, inputs, [options, search, passes])
    if step.is_due():
        from icefall_ext.decoding.tuning import tune_for_phones, tune_for_words
        from icefall_ext.models.acoustic import AcousticModel
        from icefall_ext.models.directories import read_data_for

        with step.running() as out:
            trained = AcousticModel.read(model)
            training = read_data_for(trained, model, data, lang, search, executor)
            if phone_data:
                tune_for_phones(trained, training, phone_data, options, passes, out)
            else:
                given = read_data_for(trained, model, dev, lang, search, executor) if dev else None
                tune_for_words(trained, training, options, passes, out, given)


def say_skipped(reason: str) -> None:
    """Say why a step has nothing to do, unless its stage is only being checked."""
    if not invocation.only_checks:
        console.say(f"  {reason}: skipped")


def decode(
    graph: Path,
    data: Path,
    decode_dir: Path,
    *,
    model: ModelDir = None,
    iteration: Iteration = 0,
    options: DecodeOptions = DecodeOptions(),
    adapt: Adapt = "auto",
    fmllr: DecodingFmllr = DecodingFmllr(),
    remember: Annotated[bool, "Store these options in the model, for 'recognize' to use."] = False,
    skip_scoring: SkipScoring = False,
    search: SearchOptions = SearchOptions(),
    executor: Executor = Executor(),
) -> None:
    """Recognise a data directory, and score it. With k2, also write lattices and n-best lists.

    A speaker-adapted model is decoded with fMLLR. Word templates need no <graph> and no weights.
    """
    model = model or decode_dir.absolute().parent
    model = model_after(iteration, model) if iteration else model
    require_apart(decode_dir, options.transforms)
    if kind_of(model) == TEMPLATES:
        if adapt == "true":
            raise UserError("word templates cannot adapt to speakers. Use --adapt auto.")
        for group in (options, fmllr, search):
            say_unused("on word templates", group)
        decode_templates(
            data, decode_dir, model=model, skip_scoring=skip_scoring, executor=executor
        )
        return
    if search.engine != "k2":
        if options.nbest:
            raise UserError("--nbest: only k2 writes n-best lists. Add --engine k2.")
        say_unused("without --engine k2", options, "lattice_beam")
        say_unused("without --engine k2", search, "device")
    history, adaptation = history_of(model), _adaptation(model, adapt, fmllr)
    if options.transforms:
        if kind_of(model) not in ("gmm", ""):
            raise UserError(f"{model} holds no GMM, so it cannot take fMLLR transforms.")
        adaptation = None
        say_unused(f"beside the transforms of {options.transforms}", fmllr)
    elif not adaptation:
        say_unused(f"on {model}, which is decoded without fMLLR", fmllr)
    if not options.oracle:
        say_unused(
            "without --oracle",
            options,
            "oracle_min_weight",
            "oracle_max_weight",
            "oracle_penalties",
        )
    if adaptation or options.transforms or not history or history[-1]["method"] != "variants":
        say_unused(f"on {model}, which is decoded with one set of states", options, "variant")
    inputs = [*graph_files(graph), *model_files(model), *feature_files(data)]
    inputs += [path for path in description_files(data) if path.name != "text"]
    inputs += [options.weights / WEIGHTS] if options.weights else []
    inputs += [options.transforms / TRANSFORMS] if options.transforms else []
    step = Step("hypotheses", decode_dir, inputs, [options, adaptation, search])
    if step.is_due():
        require_engine(search)
        from icefall_ext.decoding.decode_dir import decode_into

        with step.running() as out:
            decode_into(out, graph, data, model, options, adaptation, search, executor)
            lm_weight, penalty = options.chosen_weights()
            used: dict[str, Any] = {"model": os.path.relpath(model.resolve(), decode_dir.resolve())}
            used |= {
                "lm_weight": lm_weight,
                "word_ins_penalty": penalty,
                "variant": options.variant,
            }
            write_json(out / SEARCH, {**used, "search": vars(search)})
            Step("scores", decode_dir).discard()
    if remember and not invocation.only_checks:
        # No step reads this file, and it is replaced atomically, so decodes may run side by side.
        stored = {"beam": search.beam, "max_active": search.max_active, "adapt": adapt}
        stored |= vars(fmllr.for_model(history))
        write_json(model / REMEMBERED, options.chosen_weights()._asdict() | stored)
    if not (skip_scoring or invocation.only_checks):
        scoring.score(data, graph, decode_dir)


decode_si = partial(decode, adapt="false")
decode_si.__doc__ = "Recognise and score as steps/decode.sh does, but estimate no fMLLR transforms."
decode_fmllr = partial(decode, adapt="true")
decode_fmllr.__doc__ = "Recognise and score as steps/decode.sh does, but adapt any GMM by fMLLR."


def recognize(
    model_dir: Path,
    *files: Path,
    graph: Annotated[Path | None, "Use this graph directory instead of <model_dir>/graph."] = None,
    closed_set: Annotated[str, "Use this closed set, if the graph has several."] = "",
    same_speaker: SameSpeaker = False,
    resample: Resample = False,
    channel: Channel = "",
    front_end: OwnFrontEnd = "",
    output: Output = "words",
) -> None:
    """Print each audio file's name, a tab, and the words in it. A file may last 3 hours."""
    from icefall_ext.data.ctm import hypothesis_lines
    from icefall_ext.decoding.api import Recognizer

    recognizer = Recognizer(model_dir, graph, front_end, resample)
    if same_speaker and not recognizer.pools_speakers:
        console.warn(f"--same-speaker has no effect on {model_dir}, which takes each file alone.")
    if output == "ctm":
        recognizer.require_times()
    if output == "posteriors" and not recognizer.alternatives(closed_set):
        raise UserError("only a closed set has posteriors. For confidences, give --output ctm.")
    results = recognizer.decode(recognizer.sounds(files, 0, channel), closed_set, same_speaker)
    for path, result in zip(files, results, strict=True):
        if not result.has_speech:
            console.warn(f"{path} holds no speech.")
        if output == "ctm":
            lines = list(hypothesis_lines([("_".join(path.stem.split()), result.words)]))
        elif output == "posteriors":
            lines = [f"{path}\t{text}\t{share:.4f}" for text, share in result.posteriors.items()]
        else:
            lines = [f"{path}\t{result.text}"]
        for line in lines:
            print(line)
