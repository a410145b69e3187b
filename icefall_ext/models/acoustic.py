"""This module defines what every kind of acoustic model has, and how its directory is stored."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar, cast

import numpy as np

from icefall_ext.features.dataset import SHARD_FRAMES
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.models.structure import FORMAT_VERSION, read_model_files, structure_of
from icefall_ext.pipeline.arrays import write_arrays
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.extras import require_extra
from icefall_ext.pipeline.files import write_json
from icefall_ext.search.interface import Scores

# Where each kind's class is. A module loads only for its own models, as some need torch.
KINDS = {
    "gmm": ("gmm.model", "Model"),
    "vts": ("gmm.vts", "VtsModel"),
    "discrete": ("discrete.model", "DiscreteModel"),
    "network": ("neural.model", "NetworkModel"),
    "fused": ("neural.fused", "FusedModel"),
}
SCORES_PER_SHARD = 3_000_000  # so that they stay in the processor's cache
Arrays = dict[str, np.ndarray]
TrainingStage = dict[str, Any]  # the method, arguments and options of one training step
Scoring = Callable[[Ragged, Graphs, np.ndarray], Scores]  # as in ``Scorer.score``
M = TypeVar("M", bound="AcousticModel")


class Scorer(Protocol):
    """A scorer computes the log likelihoods of pdfs for frames. Threads may share it."""

    @property
    def dim(self) -> int: ...

    def score(self, features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        """Return each utterance's log likelihoods for the pdfs of its graph."""


def shard_frames_for(graphs: Graphs) -> int:
    """Return the number of frames per shard when utterances are scored for these graphs."""
    return int(min(SCORES_PER_SHARD // np.diff(graphs.pdf_offsets).max(), SHARD_FRAMES))


def training_stage(method: str, options: Any, *arguments: Any) -> TrainingStage:
    """Describe a training step for a model's history. ``options`` is a dataclass."""
    values = {k: str(v) if isinstance(v, Path) else v for k, v in asdict(options).items()}
    return {"method": method, "arguments": arguments, "options": values}


@dataclass(frozen=True)
class AcousticModel:
    kind: ClassVar[str] = ""
    features: FeatureKind
    pipeline: FeaturePipeline
    topology: Topology
    tree: Tree
    # The method and options of each training step that led here, so that they can be repeated.
    history: list[TrainingStage] = field(default_factory=list, kw_only=True)

    def scorers(self, adapted: bool = False) -> dict[str, Scorer]:
        """Return the scorers of the model's variants by name. By default it scores itself."""
        return {"": cast(Scorer, self)}

    @property
    def is_speaker_adapted(self) -> bool:
        """Return whether the model expects features that fMLLR has adapted."""
        return False

    @property
    def held_out_speakers(self) -> list[str] | None:
        """Return the speakers held out of training, or None for a kind that holds none out."""
        return None

    @property
    def size(self) -> str:
        raise NotImplementedError

    def own_parts(self) -> tuple[dict[str, Any], Arrays]:
        """Return what this kind of model adds to model.json and to model.npz."""
        raise NotImplementedError

    @classmethod
    def own_fields(cls, stored: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        """Return the values of the fields that this kind adds. This reverses ``own_parts``."""
        raise NotImplementedError

    @property
    def stored_dim(self) -> int:
        """Return the dimension of the stored features, before the feature pipeline."""
        return self.pipeline.stored_dim(next(iter(self.scorers().values())).dim)

    @property
    def silence_pdfs(self) -> np.ndarray:
        silent = self.topology.is_silence[self.topology.phone_of_state]
        return self.tree.pdfs_under(np.flatnonzero(silent))

    def write(self, directory: Path) -> None:
        pipeline, pipeline_arrays = self.pipeline.to_stored()
        own, own_arrays = self.own_parts()
        arrays = {
            "transitions": self.topology.probabilities,
            **{f"tree.{name}": array for name, array in self.tree._asdict().items()},
            **pipeline_arrays,
        }
        write_arrays(directory / "model.npz", arrays | own_arrays)
        description = {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "size": self.size,
            "features": asdict(self.features),
            "pipeline": pipeline,
            **own,
            "history": self.history,
            "topology": self.topology.to_json(),
        }
        write_json(directory / "model.json", description)

    @classmethod
    def read(cls: type[M], directory: Path) -> M:
        """Read a model. ``AcousticModel.read`` takes any kind, and a subclass only its own."""
        stored, arrays = read_model_files(directory)
        if stored["kind"] not in KINDS or cls.kind not in ("", stored["kind"]):
            raise UserError(
                f"{directory} holds a {stored['kind']} model, and this needs one of the kind "
                f"{cls.kind or ' or '.join(KINDS)}."
            )
        module, name = KINDS[stored["kind"]]
        if module.startswith("neural."):
            require_extra("neural", f"the network in {directory}", "torch")
        own: type[M] = getattr(import_module(f"icefall_ext.models.{module}"), name)
        return own(
            FeatureKind(**stored["features"]),
            FeaturePipeline.from_stored(stored["pipeline"], arrays),
            *structure_of(stored, arrays),
            history=stored["history"],
            **own.own_fields(stored, arrays),
        )
