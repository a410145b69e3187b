"""This module reads and writes the directory of a tandem network."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from icefall_ext.features.dataset import Dataset
from icefall_ext.features.front_ends import Combined, Gabor
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.tandem import Tandem
from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.files import read_versioned, write_json

FORMAT_VERSION = 1


def write_tandem(directory: Path, tandem: Tandem, kind: FeatureKind, facts: dict[str, Any]) -> None:
    write_arrays(directory / "tandem.npz", tandem.to_arrays())
    description = {"format_version": FORMAT_VERSION, **facts, "features": asdict(kind)}
    write_json(directory / "tandem.json", description)


def tandem_for(dataset: Dataset, directory: Path) -> Tandem:
    """Read a tandem network. The data set must have its features, alone or as the first stream."""
    remedy = "Run steps/train_tandem.sh."
    stored = read_versioned(directory / "tandem.json", "tandem network", FORMAT_VERSION, remedy)
    tandem = Tandem.from_arrays(read_arrays(directory / "tandem.npz"))
    kind, dim = FeatureKind(**stored["features"]), tandem.dims[0]
    if (kind.front_end, dataset.kind.front_end) == (Gabor.name, Combined.name):
        kind, dim = replace(kind, front_end=Combined.name), dataset.store.dim
    dataset.require_kind(kind, dim, directory)
    return tandem
