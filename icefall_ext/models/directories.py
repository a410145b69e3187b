"""This module reads the data for a trained model, and writes the directory of a new one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from icefall_ext.features.dataset import Dataset
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.alignment import Alignments, align, list_unaligned
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.options import LIKELIHOODS, FmllrChanges
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_lines
from icefall_ext.search.options import BeamOptions, SearchOptions


def read_data_for(
    model: AcousticModel,
    model_dir: Path,
    data: Path,
    lang: Path,
    search: BeamOptions,
    executor: Executor,
) -> TrainingData:
    """Read transcribed data, which must have the model's kind of features."""
    training = TrainingData.read(data, lang, SearchOptions(**vars(search)), executor)
    training.dataset.require_kind(model.features, model.stored_dim, model_dir)
    return training


def read_alignments(ali: Path, model: Model, data: TrainingData) -> tuple[Alignments, list[str]]:
    """Return the alignments in a directory, and their word list.

    In Kaldi a model's own directory holds alignments too, so here its model makes them.
    """
    if (ali / "ali.npz").exists():
        return Alignments.read(ali, data.dataset)
    data.dataset.require_kind(model.features, model.stored_dim, ali)
    fmllr = FmllrChanges().for_model(model.history) if model.is_speaker_adapted else None
    return align(data, model, fmllr=fmllr), data.lang.words


def write_trained(
    model: AcousticModel,
    log_likelihoods: Sequence[float],
    aligned: np.ndarray,
    dataset: Dataset,
    out: Path,
) -> None:
    """Write the model, its log likelihood in each pass, and the utterances that were left out."""
    model.write(out)
    passes = (f"{n}\t{value:.5f}" for n, value in enumerate(log_likelihoods, 1))
    write_lines(out / LIKELIHOODS, ["pass\tlog_likelihood", *passes])
    list_unaligned(aligned, dataset, out)
