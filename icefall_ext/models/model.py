"""A GMM-HMM and its directory, which holds all that is needed to use it."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from icefall_ext.features.index import FeatureKind
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.models.gmm import Gmm
from icefall_ext.models.structure import FORMAT_VERSION, read_model_files, structure_of
from icefall_ext.pipeline.arrays import write_arrays
from icefall_ext.pipeline.files import write_json


@dataclass(frozen=True)
class Model:
    features: FeatureKind
    pipeline: FeaturePipeline
    topology: Topology
    tree: Tree
    gmm: Gmm
    # Of a speaker-adapted model: the same pdfs for features that are not yet adapted.
    unadapted: Gmm | None = None
    # Of a gender-dependent model, or the like: the field, and the pdfs for each of its values.
    variant_field: str = ""
    variants: dict[str, Gmm] = field(default_factory=dict)
    # The method and options of each training step that led here, so that they can be repeated.
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def silence_pdfs(self) -> np.ndarray:
        silent = self.topology.is_silence[self.topology.phone_of_state]
        return self.tree.pdfs_under(np.flatnonzero(silent))

    @property
    def stored_dim(self) -> int:
        """Of the features before the pipeline."""
        matrix = self.pipeline.matrix
        width = self.gmm.dim if matrix is None else int(matrix.shape[1])
        return width // replace(self.pipeline, matrix=None).output_dim(1)

    @property
    def size(self) -> str:
        return f"{self.tree.num_pdfs} pdfs, {len(self.gmm.weights)} Gaussians"

    def write(self, directory: Path) -> None:
        pipeline = asdict(self.pipeline)
        matrix = pipeline.pop("matrix")
        arrays = {
            "transitions": self.topology.probabilities,
            **{f"tree.{name}": array for name, array in self.tree._asdict().items()},
            **self.gmm.to_arrays("gmm"),
            **({} if matrix is None else {"matrix": matrix}),
            **(self.unadapted.to_arrays("unadapted") if self.unadapted else {}),
        }
        for number, gmm in enumerate(self.variants.values()):
            arrays |= gmm.to_arrays(f"variant{number}")
        write_arrays(directory / "model.npz", arrays)
        description = {
            "format_version": FORMAT_VERSION,
            "kind": "gmm",
            "size": self.size,
            "features": asdict(self.features),
            "pipeline": pipeline,
            "variant_field": self.variant_field,
            "variants": list(self.variants),
            "history": self.history,
            "topology": self.topology.to_json(),
        }
        write_json(directory / "model.json", description)

    @classmethod
    def read(cls, directory: Path) -> "Model":
        stored, arrays = read_model_files(directory)
        pipeline = {
            k: tuple(v) if isinstance(v, list) else v for k, v in stored["pipeline"].items()
        }
        return cls(
            FeatureKind(**stored["features"]),
            FeaturePipeline(**pipeline, matrix=arrays.get("matrix")),  # type: ignore[arg-type]
            *structure_of(stored, arrays),
            Gmm.from_arrays(arrays, "gmm"),
            Gmm.from_arrays(arrays, "unadapted") if "unadapted.means" in arrays else None,
            stored["variant_field"],
            {v: Gmm.from_arrays(arrays, f"variant{n}") for n, v in enumerate(stored["variants"])},
            stored["history"],
        )
