"""These steps compute features and their statistics."""

import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from icefall_ext.audio.hooks import files_read_by_hooks
from icefall_ext.commands.inputs import dataset_files
from icefall_ext.commands.kaldi_options import NO_VTLN
from icefall_ext.data.data_dir import audio_files, read_data_dir
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.front_ends import (
    FRONT_ENDS,
    Encoder,
    FeatureFolder,
    FrontEnd,
    Mfcc,
    front_end_named,
)
from icefall_ext.features.options import AudioOptions
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.step import Step

FEATURE_CUTS = "cuts_with_feats.jsonl.gz"
FRONT_END_HELP = f"Use one of {', '.join(FRONT_ENDS)}, or your file.py:function, command or folder."
APART_HELP = "Never batch two speakers, so that no speaker's audio affects another's rounding."


def make_feats(
    data: Path,
    log_dir: Path | None = None,
    feat_dir: Path | None = None,
    *,
    front_end: Annotated[FrontEnd, FRONT_END_HELP, front_end_named] = Mfcc(),
    audio: AudioOptions = AudioOptions(),
    speakers_apart: Annotated[bool, APART_HELP] = False,
    executor: Executor = Executor(),
) -> None:
    """Compute the features of any front end. --front-end NAME --help lists its options."""
    archive = _archive(data, feat_dir, "feats")
    options = [audio, str(archive), *(["speakers apart"] if speakers_apart else [])]
    described = [front_end.label, front_end.settings, *options]
    step = Step("features", data, audio_files(data), described, log_dir)
    utterances = None
    if step.is_due():
        from icefall_ext.data.loading import all_files_read
        from icefall_ext.features.extraction import Extraction, write_features
        from icefall_ext.features.ready import ReadyFeatures

        utterances = read_data_dir(data)
        require_true_snrs(data, utterances, front_end, audio.sample_frequency)
        with step.running() as out:
            watched = list(all_files_read(utterances))
            extraction: Extraction | ReadyFeatures
            if isinstance(front_end, FeatureFolder):
                extraction = ReadyFeatures(utterances, front_end)
                watched += extraction.paths.values()
            else:
                extraction = Extraction(utterances, front_end, audio, executor, speakers_apart)
            step.watch(watched)
            # Only now are the weights known of an encoder that had to be downloaded.
            step.set_options([front_end.label, front_end.settings, *options])
            staged = step.staged(archive)
            write_features(extraction, staged, data / archive, out, extraction.origins)
            extraction.kind.write(out)
            if opened := files_read_by_hooks():
                step.watch([*watched, *opened])
        Step("cmvn", data).discard()
        if not executor.is_local:
            utterances = None  # Their paths were made absolute for the workers.

    step = Step("feature_cuts", data, dataset_files(data), None, log_dir)
    if step.is_due():
        from icefall_ext.data.loading import probe_all
        from icefall_ext.data.manifests import write_manifest
        from icefall_ext.features.extraction import cuts_with_features
        from icefall_ext.features.store import FeatureStore

        utterances = utterances or read_data_dir(data)
        with step.running() as out:
            probe_all(utterances)
            store = FeatureStore(data, [u.id for u in utterances], [])  # The audio is checked.
            write_manifest(out / FEATURE_CUTS, cuts_with_features(utterances, store))


def require_true_snrs(
    data: Path, utterances: list[Utterance], front_end: FrontEnd, rate: int
) -> None:
    """Refuse to convert noisy copies to a lower rate, which drops some of their noise."""
    if isinstance(front_end, Encoder):
        from icefall_ext.features.encoder import RATE

        rate = min(rate or RATE, RATE)
    for utterance in utterances if rate else ():
        mixture = utterance.recording.mixture if utterance.recording else None
        while mixture and mixture.settings.snr is None:
            mixture = mixture.source.mixture
        if mixture and mixture.settings.snr_rate > rate:
            raise UserError(
                f"the SNRs of {data} hold at {mixture.settings.rate} Hz, and these features would "
                f"be computed at {rate} Hz. Give --rate {rate} to the recipe or to add_noise.sh, "
                f"or set sample_frequency={rate} and resample=true in the front end's conf file."
            )


def _archive(data: Path, feat_dir: Path | None, kind: str) -> Path:
    """Return the archive's path relative to the data directory.

    Its name tells apart the data directories that share ``feat_dir``.
    """
    if feat_dir is None or feat_dir.resolve() == data.resolve():
        return Path(f"{kind}.ark")
    way_back = Path(os.path.relpath(data.resolve(), feat_dir.resolve()))
    name = f"{kind}_{way_back.name}_{zlib.crc32(os.fsencode(way_back)):08x}.ark"
    return Path(os.path.relpath(feat_dir.resolve(), data.resolve())) / name


def _command_for(name: str, description: str) -> Callable[..., None]:
    """Return ``make_feats`` as a command with one fixed front end."""

    def command(
        data: Path,
        log_dir: Path | None = None,
        feat_dir: Path | None = None,
        *,
        front_end: FrontEnd = FRONT_ENDS[name](),
        audio: AudioOptions = AudioOptions(),
        executor: Executor = Executor(),
    ) -> None:
        for path in filter(Path.exists, (data / "spk2warp", data / "utt2warp")):
            raise UserError(f"Kaldi would apply {path}. {NO_VTLN}")
        make_feats(data, log_dir, feat_dir, front_end=front_end, audio=audio, executor=executor)

    command.__doc__ = description
    return command


make_mfcc = _command_for("mfcc", "Compute Kaldi's MFCCs. The default --config is conf/mfcc.conf.")
make_fbank = _command_for(
    "fbank", "Compute log mel energies. The default --config is conf/fbank.conf."
)
make_wi007 = _command_for("wi007", "Compute the cepstra of the standard ETSI ES 201 108.")


def compute_cmvn_stats(
    data: Path,
    log_dir: Path | None = None,
    cmvn_dir: Path | None = None,
    *,
    executor: Executor = Executor(),
) -> None:
    """Write each speaker's CMVN statistics as cmvn.scp for Kaldi. Our steps compute their own."""
    archive = _archive(data, cmvn_dir, "cmvn")
    step = Step("cmvn", data, dataset_files(data), str(archive), log_dir)
    if step.is_due():
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.features.store import write_archive

        with step.running() as out:
            dataset = Dataset.read(data, executor)
            entries = zip(dataset.speakers[1], dataset.speaker_moments, strict=True)
            write_archive(entries, step.staged(archive), data / archive, out / "cmvn.scp")
