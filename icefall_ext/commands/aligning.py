"""These commands align a folder of recordings, and find the wrong transcripts of training data."""

from pathlib import Path
from typing import Annotated

from icefall_ext.alignment.folder import Pair, pairs_in
from icefall_ext.alignment.options import lexicon_files, lexicon_of, warn_of_doubts
from icefall_ext.audio.options import Channel
from icefall_ext.commands.decoding import OwnFrontEnd, Resample
from icefall_ext.commands.inputs import training_inputs
from icefall_ext.models.options import model_files
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.fingerprints import RECORDS, joint_digest
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step

Lexicon = Annotated[Path | None, "Use this lexicon file or lang directory, not the model's own."]
Espeak = Annotated[str, "Let eSpeak NG pronounce the other words in this language, as in en-us."]
TRAINED = "aligning_model"  # the step's name


def align(
    model: Path,
    folder: Path,
    out: Path | None = None,
    *,
    train: Annotated[bool, "Train <model> on <folder> first. Left out, it is <out>/model."] = False,
    lexicon: Lexicon = None,
    espeak: Espeak = "",
    resample: Resample = False,
    channel: Channel = "",
    front_end: OwnFrontEnd = "",
    nj: Annotated[int, "Run this many jobs at once; 0 uses all cores.", Limits(0, 100_000)] = 0,
) -> None:
    """Align each audio file in <folder> to the .lab or .txt file of the same name.

    <out> gets TextGrids, ctm, scores.tsv, the list doubtful.tsv, and data/ with segments for
    training. A recording may last 3 hours, and each subfolder is a speaker.
    """
    if out is None:
        if not train:
            raise UserError("give <model> <folder> <out>, or --train true <folder> <out>.")
        model, folder, out = folder / "model", model, folder
    pairs, lonely = pairs_in(folder)
    if lonely:
        console.warn(f"{len(lonely)} audio files have no transcript:{listing(lonely, 5)}")
    executor = Executor(nj)
    if train:
        if front_end:
            raise UserError("--train uses MFCCs. For your own front end, train with a recipe.")
        _train(model, pairs, lexicon or _lexicon_in(folder), espeak, channel, executor)
        lexicon, resample = None, True
    lexicon = lexicon_of(model, lexicon)
    inputs = [*model_files(model), *lexicon_files(lexicon)]
    step = Step("alignments", out, inputs, [_names(pairs), espeak, resample, channel, front_end])
    if step.is_due():
        from icefall_ext.alignment.api import Aligner, jobs_of
        from icefall_ext.alignment.output import write_alignments, write_segments

        with step.running() as staging:
            step.watch(path for pair in pairs for path in pair[1:])
            aligner = Aligner(model, lexicon, espeak, front_end, resample)
            jobs = jobs_of(pairs, aligner.sounds([pair.audio for pair in pairs], 0, channel))
            alignments = aligner.align_jobs(jobs, executor)
            write_alignments(pairs, alignments, staging)
            write_segments(pairs, alignments, channel, staging / "data")
    warn_of_doubts(out)


def _lexicon_in(folder: Path) -> Path | None:
    return next(
        (folder / name for name in ("lexiconp.txt", "lexicon.txt") if (folder / name).is_file()),
        None,
    )


def _names(pairs: list[Pair]) -> str:
    """Return a digest of the files' names, so that one more or less makes a step run again."""
    return joint_digest(ascii(pair) for pair in pairs)


def _train(
    model: Path,
    pairs: list[Pair],
    lexicon: Path | None,
    espeak: str,
    channel: str,
    executor: Executor,
) -> None:
    if (model / "model.json").exists() and not (model / RECORDS / f"{TRAINED}.json").exists():
        raise UserError(f"--train would replace the model in {model}. Name another directory.")
    inputs = lexicon_files(lexicon) if lexicon else []
    step = Step(TRAINED, model, inputs, [_names(pairs), espeak, channel])
    if step.is_due():
        from icefall_ext.alignment.api import jobs_of
        from icefall_ext.alignment.training import train_for
        from icefall_ext.decoding.model_front_end import open_sounds

        with step.running() as out:
            step.watch(path for pair in pairs for path in pair[1:])
            if not (lexicon or espeak):
                console.say("  The models are letters. --lexicon or --espeak would give phones.")
            jobs = jobs_of(pairs, open_sounds([pair.audio for pair in pairs], 0, channel))
            train_for(jobs, lexicon, espeak, executor, out)


def find_bad_utts(
    data: Path,
    lang: Path,
    model: Path,
    dest: Path | None = None,
    *,
    executor: Executor = Executor(),
) -> None:
    """Score each transcript of <data>, and list the doubtful ones, in <dest> or else <model>."""
    dest = dest or model
    step = Step("doubts", dest, [*training_inputs(data, lang), *model_files(model)])
    if step.is_due():
        from icefall_ext.alignment.checking import check_transcripts

        with step.running() as out:
            check_transcripts(data, lang, model, executor, out)
    warn_of_doubts(dest)
