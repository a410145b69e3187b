"""These steps find speech reception thresholds by training and testing at many SNRs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from icefall_ext.analysis.options import SEARCH
from icefall_ext.audio.hooks import Hook, files_read_by_hooks
from icefall_ext.commands.dispatch import JOURNAL
from icefall_ext.commands.features import FRONT_END_HELP, require_true_snrs
from icefall_ext.data.data_dir import description_files, read_data_dir
from icefall_ext.data.repetitions import Stimuli
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.encoder_files import weights_digest
from icefall_ext.features.front_ends import FrontEnd, Mfcc, front_end_named
from icefall_ext.features.options import AudioOptions
from icefall_ext.lang.options import CLOSED_SETS, lang_files
from icefall_ext.models.options import WordOptions
from icefall_ext.outside.options import FEATURES, HUB, OutsideOptions, located
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import existing, numbered_fields, read_json, write_json
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step
from icefall_ext.scoring.trials import PROCESS, TRIALS, write_trial_table

if TYPE_CHECKING:
    from icefall_ext.analysis.snr_search import Learner

LEAST_LEAD = 5  # percentage points by which a target must lie above guessing


@dataclass(frozen=True)
class ThresholdOptions:
    target: Annotated[
        float, "The threshold is the SNR for this percentage of correct answers.", Limits(1, 99)
    ] = 70.7
    system: Annotated[str, "The system's name in the results."] = "baseline"
    features: Annotated[str, "The features' name in the results, if not the front end's."] = ""
    process: Annotated[str, "The name in the results of the process in <data>, if any."] = ""


def find_thresholds(
    schedule: Path,
    data: Path,
    lang: Path,
    exp: Path,
    *,
    search: ThresholdOptions = ThresholdOptions(),
    front_end: Annotated[FrontEnd, FRONT_END_HELP, front_end_named] = Mfcc(),
    audio: AudioOptions = AudioOptions(),
    options: WordOptions = WordOptions(),
    script: Annotated[Path | None, "Train by this script, from the whole-word models."] = None,
    script_conf: Annotated[str, "Give the script these files of settings."] = "",
    executor: Executor = Executor(),
) -> None:
    """Train and test around the threshold of each closed set in <lang>, into <exp>/trials.tsv.

    <data> has the stimuli of prepare-words after steps/add_noise.sh. They are mixed anew at each
    SNR, and whole-word models are trained on them by <schedule>, as in steps/train_words.sh.
    """
    commands = numbered_fields(schedule, comments=True)
    lines = [(where.rpartition("/")[2], fields) for where, fields in commands]
    files = [script, *map(Path, filter(None, script_conf.split(",")))] if script else []
    files += [value for value in vars(options).values() if isinstance(value, Path)]
    described = [search, lines, front_end.label, front_end.settings, audio, options]

    def learner(stimuli: Sequence[Utterance]) -> "Learner":
        from icefall_ext.decoding.learners import ScriptLearner, WordLearner
        from icefall_ext.features.extraction import Extraction

        require_true_snrs(data, list(stimuli), front_end, audio.sample_frequency)
        extraction = Extraction(stimuli[:1], front_end, audio, executor)
        # The models are too small to repay a cluster's delays.
        parts = extraction, lang, lines, options, Executor(executor.nj)
        if script:
            local = {JOURNAL: "", "ICEFALL_EXT_CMD": Executor().cmd}
            return ScriptLearner(*parts, script, script_conf, local)
        return WordLearner(*parts)

    inputs = [*description_files(data), *lang_files(lang), lang / CLOSED_SETS, *files]
    step = Step("thresholds", exp, inputs, described)
    if step.is_due():
        _simulate(step, data, lang, search, front_end.label, learner)


def find_outside_thresholds(
    recogniser: str,
    data: Path,
    lang: Path,
    exp: Path,
    *,
    search: ThresholdOptions = ThresholdOptions(system="outside"),
    options: OutsideOptions = OutsideOptions(),
    executor: Executor = Executor(),
) -> None:
    """Do as steps/find_thresholds.sh does, with hf:ORG/MODEL, hf:FOLDER or file.py:function.

    A model's bias among the alternatives is all that is trained. A function is used as it is.
    """
    recogniser = located(recogniser)
    is_model = recogniser.startswith(HUB)

    def described() -> list[object]:
        if is_model:
            return [search, weights_digest(recogniser.removeprefix(HUB), options.revision), options]
        return [search, Hook((recogniser,)).identity]

    def learner(_: Sequence[Utterance]) -> "Learner":
        from icefall_ext.outside.decode_dir import Task
        from icefall_ext.outside.learner import OutsideLearner
        from icefall_ext.outside.recogniser import load_recogniser

        with console.aside(f"loading {recogniser}"):
            loaded = load_recogniser(recogniser, options, executor.threads)
        step.set_options(described())  # Only now are a downloaded model's weights known.
        task = Task(read_json(lang / CLOSED_SETS), [])
        return OutsideLearner(loaded, task, options.bias_tokens if is_model else 0, options.seed)

    spellings = existing([options.spellings] if is_model and options.spellings else [])
    inputs = [*description_files(data), lang / CLOSED_SETS, *spellings]
    step = Step("thresholds", exp, inputs, described())
    if step.is_due():
        _simulate(step, data, lang, search, FEATURES, learner)


def _simulate(
    step: Step,
    data: Path,
    lang: Path,
    search: ThresholdOptions,
    features: str,
    learner_for: Callable[[Sequence[Utterance]], "Learner"],
) -> None:
    """Run the step for each closed set. ``features`` names them unless ``search`` does."""
    from icefall_ext.analysis.snr_search import simulate
    from icefall_ext.data.loading import all_files_read

    if not (lang / CLOSED_SETS).exists():
        raise UserError(f"{lang} has no closed sets. Run utils/make_grammar.sh --closed-sets.")
    closed_sets = read_json(lang / CLOSED_SETS)
    responses = {name: sorted(set(own.values())) for name, own in closed_sets.items()}
    refuse(
        [
            f"{name}: guessing gets {100 / len(own):.1f}% right"
            for name, own in responses.items()
            if search.target < 100 / len(own) + LEAST_LEAD
        ],
        f"--target {search.target:g} must lie {LEAST_LEAD} points or more above guessing:",
    )
    noisy = read_data_dir(data, need_text=True)
    labels = {
        "responder": search.system,
        "features": search.features or features,
        PROCESS: search.process,
        "noise": noisy[0].conditions.get("noise", ""),
    }
    with step.running() as out:
        kinds = {(u.audio.source, u.audio.mixture and u.audio.mixture.noise): u for u in noisy}
        step.watch(watched := [*all_files_read(kinds.values())])
        learner, trials = learner_for(noisy), []
        for name, own in console.progress(closed_sets.items(), len(closed_sets), "closed sets"):
            found = simulate(learner, Stimuli.of(noisy, name, own), own, search.target)
            trials += [labels | {"closed_set": name} | trial for trial in found]
        write_trial_table(out / TRIALS, trials)
        write_json(out / SEARCH, {"target": search.target, "closed_sets": responses})
        if opened := files_read_by_hooks():
            step.watch([*watched, *opened])
