"""The step that decodes with a recogniser that was built elsewhere."""

from pathlib import Path
from typing import Annotated

from icefall_ext.audio.hooks import Hook, files_read_by_hooks
from icefall_ext.audio.options import Channel
from icefall_ext.commands import scoring
from icefall_ext.commands.isolated_words import SkipScoring
from icefall_ext.data.data_dir import description_files, read_data_dir
from icefall_ext.features.encoder_files import weights_digest
from icefall_ext.lang.closed_sets import grouped, read_list, stored_sets
from icefall_ext.lang.options import CLOSED_SETS, lang_files
from icefall_ext.models.options import DECODE_FACTS
from icefall_ext.outside.options import FEATURES, HUB, TRAINING, OutsideOptions, located
from icefall_ext.pipeline import console
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import existing, write_json
from icefall_ext.pipeline.step import Step, invocation
from icefall_ext.scoring.options import ScoreOptions


def decode_outside(
    recogniser: str,
    lang: Path,
    data: Path,
    decode_dir: Path,
    *,
    train: Annotated[Path | None, "Measure a model's bias in a closed set on this data."] = None,
    vocabulary: Annotated[
        Path | None, "Choose among this file's lines, without removing bias or writing trials."
    ] = None,
    channel: Channel = "",
    options: OutsideOptions = OutsideOptions(),
    skip_scoring: SkipScoring = False,
    executor: Executor = Executor(),
) -> None:
    """Recognise a data directory with hf:ORG/MODEL, hf:FOLDER or file.py:function, and score it.

    If <lang> has closed sets, the recogniser chooses among their alternatives. Otherwise it writes
    free text, which scoring normalises. No features are needed.
    """
    recogniser = located(recogniser)
    is_model = recogniser.startswith(HUB)
    has_bias = is_model and options.bias_tokens and not vocabulary and (lang / CLOSED_SETS).exists()
    train = train if has_bias else None
    inputs = [*description_files(data), *lang_files(lang), lang / CLOSED_SETS]
    inputs += existing(list(filter(None, [vocabulary, options.spellings if is_model else None])))
    inputs += description_files(train) if train else []

    def described() -> list[object]:
        if is_model:
            digest = weights_digest(recogniser.removeprefix(HUB), options.revision)
            return [digest, options, channel]
        return [Hook((recogniser,)).identity, channel]

    step = Step("hypotheses", decode_dir, inputs, described())
    if step.is_due():
        from icefall_ext.data.loading import all_files_read
        from icefall_ext.lang.lang_dir import Lang
        from icefall_ext.outside.bias import balanced_sample
        from icefall_ext.outside.decode_dir import Task, decode_into
        from icefall_ext.outside.recogniser import load_recogniser

        with step.running() as out:
            sets = grouped(read_list(vocabulary)) if vocabulary else stored_sets(lang)
            task, utterances = Task(sets, Lang.read(lang).silent_words), read_data_dir(data)
            training = read_data_dir(train, need_text=True) if train else []
            tokens = balanced_sample(training, options.bias_tokens, options.seed)
            if has_bias and not train:
                console.warn("without --train, the model keeps its bias for common words.")
            with console.aside(f"loading {recogniser}"):
                loaded = load_recogniser(recogniser, options, executor.threads)
            step.set_options(described())  # Only now are a downloaded model's weights known.
            decode_into(out, loaded, utterances, tokens, task, channel)
            facts = {"features": FEATURES, "is_text": True, "silent_words": task.silent_words}
            write_json(out / DECODE_FACTS, facts | {"closed_sets": {} if vocabulary else sets})
            step.watch([*all_files_read([*tokens, *utterances]), *files_read_by_hooks()])
            Step("scores", decode_dir).discard()
    if not (skip_scoring or invocation.only_checks):
        scoring.score(data, lang, decode_dir, options=ScoreOptions(train=TRAINING))
