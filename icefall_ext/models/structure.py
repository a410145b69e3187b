"""This module reads a model's topology and tree, which a graph depends on. It needs no numba."""

from pathlib import Path
from typing import Any

import numpy as np

from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.pipeline.arrays import read_arrays
from icefall_ext.pipeline.files import read_versioned

FORMAT_VERSION = 1


def read_model_files(directory: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    stored = read_versioned(directory / "model.json", "model", FORMAT_VERSION, "Train it first.")
    return stored, read_arrays(directory / "model.npz")


def structure_of(stored: dict[str, Any], arrays: dict[str, np.ndarray]) -> tuple[Topology, Tree]:
    topology = Topology.from_json(stored["topology"], arrays["transitions"])
    return topology, Tree(*(arrays[f"tree.{name}"] for name in Tree._fields))


def read_structure(directory: Path) -> tuple[Topology, Tree]:
    return structure_of(*read_model_files(directory))
