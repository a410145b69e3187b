"""These steps add noise to audio, process it, and write it as WAV files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.audio.hooks import Hook, as_folder, files_read_by_hooks
from icefall_ext.audio.options import (
    AUDIO_SUFFIXES,
    CLEAN,
    FROM_SPEECH,
    GENERATED,
    Channel,
    MixingOptions,
    Part,
)
from icefall_ext.commands.inputs import require_apart
from icefall_ext.data.data_dir import (
    CUTS,
    description_files,
    is_lhotse,
    read_data_dir,
    write_data_dir,
)
from icefall_ext.data.selection import copies_of
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.fingerprints import RECORDS, read_record, stamp
from icefall_ext.pipeline.options import Limits, convert
from icefall_ext.pipeline.step import Step

NOISE_HELP = f"The noise is one of {', '.join(GENERATED)}, or a file or folder of recordings."
PART_HELP = "Use the part of the noise for train or test, or all. auto goes by the name of <data>."
TRAIN_HELP = "Give these utterances the noise for training, and all others that for the test."
PARTS_BY_NAME: dict[str, Part] = {"train": "train", "dev": "train", "test": "test", "eval": "test"}
UNKNOWN = "unknown"  # the part of data whose name tells none, which gets all of the noise
Process = Annotated[str, "Pass each utterance through this file.py:function or command."]
Store = Annotated[
    bool, "Write the audio that lhotse cannot mix itself. false saves the disk space."
]


def add_noise(
    data: Path,
    dest: Path,
    *,
    noise: Annotated[str, NOISE_HELP] = "icra1",
    snrs: Annotated[tuple[str, ...], "Make a copy at each of these SNRs, in dB or clean."] = ("0",),
    masker_data: Annotated[Path | None, "Make the noise from this speech, not <data>."] = None,
    train_data: Annotated[Path | None, TRAIN_HELP] = None,
    part: Annotated[Literal["auto", "train", "test", "all"], PART_HELP] = "auto",
    noise_name: Annotated[str, "Call the noise this in ids and in the condition 'noise'."] = "",
    process: Process = "",
    store: Store = True,
    mixing: MixingOptions = MixingOptions(),
    executor: Executor = Executor(),
) -> None:
    """Write a data directory of noisy copies. Speech and noise are added whenever they are read.

    Training and test data get different stretches of the noise. A noise that is made from speech
    takes that of --masker-data, or else of --train-data, or else of <data>.
    """
    snrs = _canonical(snrs)
    if not mixing.onsets:
        raise UserError("--onsets needs at least one value.")
    if 0 < mixing.rate < 1000:
        raise UserError(f"--rate: {mixing.rate} Hz is too low for speech. Give it in Hz, as 8000.")
    recordings = [] if noise in GENERATED else _recordings(noise)
    name = noise_name or (noise if noise in GENERATED else Path(noise).resolve().stem)
    name = re.sub(r"[\s,/]+", "_", name)
    if as_folder(process):
        raise UserError(
            f"--process: the folder {process} cannot hold audio that this step is yet to mix. Give "
            "a function or a program, or use steps/export_wavs.sh and then steps/process_audio.sh."
        )
    hook = Hook.parse(process, "--process") if process else None
    is_noisy = snrs != (CLEAN,)
    voices = (masker_data or train_data) if is_noisy and noise in FROM_SPEECH else None
    training = train_data if is_noisy and part == "auto" else None
    whole_part = _part_by_name(data) if part == "auto" else part
    sources = [data, *filter(None, [voices, training])]
    # Not by path, so that a work directory can move with its recordings.
    kind = [[path.name, stamp(path)] for path in recordings] or noise
    is_unknown = is_noisy and not training and part == "auto" and whole_part == "all"
    shares = [bool(voices), "both" if training else UNKNOWN if is_unknown else whole_part]
    options = [kind, name, snrs, shares, mixing, hook and hook.identity, store]
    step = audio_step(sources, dest, options)
    if not step.is_due():
        return
    from icefall_ext.data.loading import all_files_read
    from icefall_ext.data.maskers import Maskers
    from icefall_ext.data.noisy_copies import NoisyCopies
    from icefall_ext.data.stimuli import WavFolder

    speech = read_data_dir(voices) if voices else []
    watched = [*all_files_read(speech), *(str(path.resolve()) for path in recordings)]
    with writing_audio(step, data, [*watched, *(hook.files if hook else ())]) as (utterances, out):
        if is_noisy and any(utterance.snr != CLEAN for utterance in utterances):
            console.warn(f"{data} is noisy already. The new SNRs count its noise as speech.")
        if is_noisy and part != "all" and (voices or noise not in ("talker", "babble")):
            _require_unshared(utterances, dest, kind, is_unknown, mixing.seed)
        parts = {whole_part: utterances}
        if training:
            parts, speech = _apart(utterances, read_data_dir(training), speech)
        copies = []
        for own_part, own in parts.items():
            maskers, speakers = {}, {utterance.speaker for utterance in own}
            for rate in sorted({mixing.rate or u.audio.rate for u in own if is_noisy}):
                maker = Maskers(rate, mixing, own_part, out, dest)
                if recordings:
                    maskers[rate] = maker.recorded(recordings)
                else:
                    maskers[rate] = maker.generated(noise, speech or own, speakers)
            copier = NoisyCopies(name, maskers, snrs, mixing, hook.words if hook else ())
            copies += copier.of(own, WavFolder(out, dest) if store else None, executor)
        write_data_dir(out, sorted(copies, key=lambda copy: copy.id))


def _part_by_name(data: Path) -> Part:
    """Return the part that a directory's name stands for, as with train_sp or eval92."""
    match = re.search(rf"(?<![a-z])({'|'.join(PARTS_BY_NAME)})", data.resolve().name.lower())
    return PARTS_BY_NAME[match[1]] if match else "all"


def _require_unshared(
    utterances: Sequence[Utterance], dest: Path, kind: object, is_unknown: bool, seed: int
) -> None:
    """Refuse stretches of noise that other speech beside ``dest`` got, for want of a part."""

    def sources(copies: Sequence[Utterance]) -> set[str]:
        return {copy.conditions.get("source_id", copy.id) for copy in copies}

    for path in sorted(dest.resolve().parent.glob(f"*/{RECORDS}/audio.json")):
        other, options = path.parents[1], read_record(path).get("options", [])
        if options[:1] != [kind] or other == dest.resolve() or not (other / CUTS).exists():
            continue
        _, _, snrs, shares, mixing, *_ = options
        was_unknown = isinstance(shares, list) and UNKNOWN in shares
        # Of these, each part and seed has a signal of its own.
        if kind in ("icra1", "white", "bump", "speech-shaped"):
            is_shared = is_unknown and was_unknown and mixing["seed"] == seed
        else:
            is_shared = (is_unknown or was_unknown) and snrs != [CLEAN]
        if is_shared and sources(utterances).isdisjoint(sources(read_data_dir(other))):
            raise UserError(
                f"{other} has the same noise, and the names do not tell which data is for "
                "training and which for the test. Make both with --part train or --part test, "
                "or with --part all if they may share stretches of noise."
            )


def _apart(
    utterances: list[Utterance], training: list[Utterance], speech: list[Utterance]
) -> tuple[dict[Part, list[Utterance]], list[Utterance]]:
    """Return the utterances by part, and the masker speech without the test speakers."""
    train = copies_of(training, utterances)
    trained = {utterance.id for utterance in train}
    test = [utterance for utterance in utterances if utterance.id not in trained]
    tested = {u.speaker for u in test} - {u.speaker for u in training}
    usable = [utterance for utterance in speech if utterance.speaker not in tested]
    if speech and not usable:
        raise UserError("--masker-data has only test speakers, who must not mask. Give others.")
    parts: dict[Part, list[Utterance]] = {"train": train, "test": test}
    return {part: own for part, own in parts.items() if own}, usable


def process_audio(
    data: Path,
    dest: Path,
    *,
    process: Process = "",
    channel: Channel = "",
    store: Store = True,
    executor: Executor = Executor(),
) -> None:
    """Write a data directory whose audio has passed through --process.

    The ids, speakers, transcripts and conditions stay exactly as they are. --process may also be a
    folder of processed audio that mirrors the corpus.
    """
    if not process:
        raise UserError("give --process file.py:function, or --process with a command or a folder.")
    if folder := as_folder(process):
        _take_audio(folder, data, dest)
        return
    hook = Hook.parse(process, "--process", " Nor is it a folder.")
    step = audio_step([data], dest, ["process", hook.identity, channel, store])
    if step.is_due():
        from icefall_ext.data.noisy_copies import processed_copies, with_stored_audio
        from icefall_ext.data.stimuli import WavFolder

        with writing_audio(step, data, hook.files) as (utterances, out):
            copies = processed_copies(utterances, channel, hook.words)
            if store:
                copies = with_stored_audio(copies, WavFolder(out, dest), executor)
            write_data_dir(out, copies)


def _take_audio(folder: Path, data: Path, dest: Path) -> None:
    step = audio_step([data], dest, ["folder", str(folder)])
    if step.is_due():
        from icefall_ext.data.mirrors import with_audio_from

        with writing_audio(step, data) as (utterances, out):
            copies = with_audio_from(folder, utterances)
            step.watch(copy.audio.source for copy in copies)
            write_data_dir(out, copies)


def export_wavs(
    data: Path, dest: Path, *, channel: Channel = "", executor: Executor = Executor()
) -> None:
    """Write each utterance as float WAV in <dest>/wav, and make <dest> their data directory."""
    step = audio_step([data], dest, ["wavs", channel])
    if step.is_due():
        from icefall_ext.data.stimuli import WavFolder, write_stimuli

        with writing_audio(step, data) as (utterances, out):
            write_data_dir(out, write_stimuli(utterances, channel, WavFolder(out, dest), executor))


@contextmanager
def writing_audio(
    step: Step, data: Path, watched: Sequence[str] = ()
) -> Iterator[tuple[list[Utterance], Path]]:
    """Run a step that makes new audio from ``data``. Yield its probed utterances and the output.

    The step depends on the audio files and on those ``watched``, and outdates earlier features.
    """
    from icefall_ext.data.loading import all_files_read, probe_all

    utterances = read_data_dir(data)
    with step.running() as out:
        step.watch(watched := [*all_files_read(utterances), *watched])
        refuse(probe_all(utterances), f"the audio of {data} is unusable:")
        yield utterances, out
        if opened := files_read_by_hooks():
            step.watch([*watched, *opened])
    discard_features(step.directory)


def audio_step(sources: Sequence[Path], dest: Path, options: object) -> Step:
    """Return the step that writes a data directory with new audio made from ``sources``."""
    require_apart(dest, *sources)
    if (dest / "wav.scp").exists():
        raise UserError(f"{dest} is a Kaldi data directory. Name another directory for the output.")
    inputs = [path for source in sources for path in description_files(source)]
    return Step("audio", dest, inputs, options)


def discard_features(data: Path) -> None:
    """Remove features whose audio has changed. The ids may be the same, so nothing else would."""
    for outdated in ("features", "feature_cuts", "cmvn"):
        Step(outdated, data).discard()


def _canonical(snrs: Sequence[str]) -> tuple[str, ...]:
    """Return each SNR in one spelling, such as 5 for +5.0."""
    decibels = Annotated[float, "", Limits(-100, 100)]
    names = [s if s == CLEAN else f"{convert(s, decibels, '--snrs') + 0.0:g}" for s in snrs]
    if not names or len(set(names)) < len(names):
        raise UserError(f"--snrs: give each SNR once, as in -5,0,{CLEAN}.")
    return tuple(names)


def _recordings(noise: str) -> list[Path]:
    path = convert(noise, Path, "--noise")
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UserError(
            f"--noise: '{noise}' is no file or folder, nor one of {', '.join(GENERATED)}."
        )
    found = [p for p in sorted(path.rglob("[!.]*")) if p.suffix.lower() in AUDIO_SUFFIXES]
    if not found:
        raise UserError(f"--noise: {path} holds no audio files ({' '.join(AUDIO_SUFFIXES)}).")
    return found


def perturb_data_dir_speed(
    speeds: Annotated[tuple[float, ...], "", Limits(0.5, 2)],
    data: Path,
    dest: Path,
    *,
    channel: Channel = "",
) -> None:
    """Write each utterance at each of <speeds>, such as 0.9,1,1.1, with new audio in <dest>/wav.

    Unlike in Kaldi a copy keeps its speaker, so that speakers can still be held out.
    """
    if not speeds:
        raise UserError("give one or more speeds.")
    require_apart(dest, data)
    step = Step("data", dest, description_files(data), [speeds, channel])
    if step.is_due():
        from icefall_ext.audio.wav import pcm_wav
        from icefall_ext.data.speeds import at_speed
        from icefall_ext.data.stimuli import WavFolder

        with writing_audio(step, data) as (utterances, out):
            folder = WavFolder(out, dest, pcm_wav)
            copies = {
                copy.id: copy
                for utterance in console.progress(utterances, len(utterances), "resampling")
                for copy in (at_speed(utterance, speed, channel, folder) for speed in speeds)
            }
            write_data_dir(out, [copies[name] for name in sorted(copies)], is_lhotse(data))
