"""The steps that compute features."""

import os
import zlib
from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inputs import dataset_files
from icefall_ext.data.data_dir import audio_files, read_data_dir
from icefall_ext.features.front_ends import (
    FRONT_ENDS,
    Fbank,
    FrontEnd,
    Mfcc,
    Wi007,
    front_end_named,
)
from icefall_ext.features.options import AudioOptions
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.step import Step

FEATURE_CUTS = "cuts_with_feats.jsonl.gz"


def make_features(
    data: Path,
    log_dir: Path | None,
    feat_dir: Path | None,
    front_end: FrontEnd,
    audio: AudioOptions,
    executor: Executor,
) -> None:
    """What all front ends' steps do."""
    archive = _archive(data, feat_dir, "feats")
    options = [front_end.label, front_end.settings, audio, str(archive)]
    step = Step("features", data, audio_files(data), options, log_dir)
    utterances = None
    if step.is_due():
        from icefall_ext.data.loading import all_files_read
        from icefall_ext.features.extraction import Extraction, write_features

        utterances = read_data_dir(data)
        with step.running() as out:
            step.watch(all_files_read(utterances))
            extraction = Extraction(utterances, front_end, audio, executor)
            write_features(extraction, step.staged(archive), data / archive, out)
            extraction.kind.write(out)
        Step("cmvn", data).discard()

    step = Step("feature_cuts", data, dataset_files(data), None, log_dir)
    if step.is_due():
        from icefall_ext.data.cuts import write_cuts
        from icefall_ext.data.loading import probe_all
        from icefall_ext.features.extraction import cuts_with_features
        from icefall_ext.features.store import FeatureStore

        utterances = utterances or read_data_dir(data)
        with step.running() as out:
            probe_all(utterances)
            store = FeatureStore(data, [utterance.id for utterance in utterances])
            write_cuts(out / FEATURE_CUTS, cuts_with_features(utterances, store))


def _archive(data: Path, feat_dir: Path | None, kind: str) -> Path:
    """From the data directory. Its name tells apart the directories that share ``feat_dir``."""
    if feat_dir is None or feat_dir.resolve() == data.resolve():
        return Path(f"{kind}.ark")
    way_back = Path(os.path.relpath(data.resolve(), feat_dir.resolve()))
    name = f"{kind}_{way_back.name}_{zlib.crc32(os.fsencode(way_back)):08x}.ark"
    return Path(os.path.relpath(feat_dir.resolve(), data.resolve())) / name


def make_feats(
    data: Path,
    log_dir: Path | None = None,
    feat_dir: Path | None = None,
    *,
    front_end: Annotated[
        FrontEnd, f"{', '.join(FRONT_ENDS)}, file.py:function or a command", front_end_named
    ] = Mfcc(),
    audio: AudioOptions = AudioOptions(),
    executor: Executor = Executor(),
) -> None:
    """Compute the features of any front end. --front-end NAME --help lists its options."""
    make_features(data, log_dir, feat_dir, front_end, audio, executor)


def make_mfcc(
    data: Path,
    log_dir: Path | None = None,
    feat_dir: Path | None = None,
    *,
    front_end: Mfcc = Mfcc(),
    audio: AudioOptions = AudioOptions(),
    executor: Executor = Executor(),
) -> None:
    """Compute Kaldi's MFCCs. --config reads Kaldi's mfcc.conf."""
    make_features(data, log_dir, feat_dir, front_end, audio, executor)


def make_fbank(
    data: Path,
    log_dir: Path | None = None,
    feat_dir: Path | None = None,
    *,
    front_end: Fbank = Fbank(),
    audio: AudioOptions = AudioOptions(),
    executor: Executor = Executor(),
) -> None:
    """Compute Kaldi's log mel filter bank. --config reads Kaldi's fbank.conf."""
    make_features(data, log_dir, feat_dir, front_end, audio, executor)


def make_wi007(
    data: Path,
    log_dir: Path | None = None,
    feat_dir: Path | None = None,
    *,
    front_end: Wi007 = Wi007(),
    audio: AudioOptions = AudioOptions(),
    executor: Executor = Executor(),
) -> None:
    """Compute the cepstra of ETSI ES 201 108, AURORA 2's front end."""
    make_features(data, log_dir, feat_dir, front_end, audio, executor)


def compute_cmvn_stats(
    data: Path,
    log_dir: Path | None = None,
    cmvn_dir: Path | None = None,
    *,
    executor: Executor = Executor(),
) -> None:
    """Write each speaker's sums as cmvn.scp, for Kaldi's tools. Our steps compute their own."""
    archive = _archive(data, cmvn_dir, "cmvn")
    step = Step("cmvn", data, dataset_files(data), str(archive), log_dir)
    if step.is_due():
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.features.store import write_archive

        with step.running() as out:
            dataset = Dataset.read(data, executor)
            entries = zip(dataset.speakers[1], dataset.speaker_moments, strict=True)
            write_archive(entries, step.staged(archive), data / archive, out / "cmvn.scp")
