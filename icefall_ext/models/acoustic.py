"""What every kind of acoustic model has, and its directory, which holds all that it needs."""

from dataclasses import asdict, dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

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
    "discrete": ("discrete.model", "DiscreteModel"),
    "network": ("neural.model", "NetworkModel"),
    "fused": ("neural.fused", "FusedModel"),
}
SCORES_PER_SHARD = 3_000_000  # so that they stay in the processor's cache
Arrays = dict[str, np.ndarray]
TrainingStage = dict[str, Any]  # the method, arguments and options of one training step
M = TypeVar("M", bound="AcousticModel")


class Scorer(Protocol):
    """Frames to the scores of pdfs. Threads share it."""

    @property
    def dim(self) -> int: ...

    def score(self, features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        """Each utterance's log likelihoods for the pdfs of its graph."""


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
        """Those that compete for each utterance: most models have one, named ''."""
        raise NotImplementedError

    @property
    def is_speaker_adapted(self) -> bool:
        """Whether it expects features that fMLLR has adapted."""
        return False

    @property
    def held_out_speakers(self) -> list[str] | None:
        """Those that its training held out; None for a kind that hears them all."""
        return None

    @property
    def size(self) -> str:
        raise NotImplementedError

    def own_parts(self) -> tuple[dict[str, Any], Arrays]:
        """What this kind adds to model.json and to model.npz."""
        raise NotImplementedError

    @classmethod
    def own_fields(cls, stored: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        """The reverse of ``own_parts``: the values of the fields that this kind adds."""
        raise NotImplementedError

    @property
    def stored_dim(self) -> int:
        """Of the features before the pipeline."""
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
        """``AcousticModel.read`` takes any kind, and a subclass only its own."""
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
