"""A checkpoint holds the state of an unfinished training, from which it resumes exactly."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from icefall_ext.pipeline import console
from icefall_ext.pipeline.arrays import read_arrays, write_arrays


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    identity: str  # of the inputs and options; another training's checkpoint is not used

    def save(self, tensors: list[torch.Tensor], losses: list[list[float]]) -> None:
        arrays = {str(number): t.detach().cpu().numpy() for number, t in enumerate(tensors)}
        partial = self.path.with_suffix(".partial")
        write_arrays(
            partial, {**arrays, "identity": np.array(self.identity), "losses": np.array(losses)}
        )
        partial.replace(self.path)

    def restore(self, tensors: list[torch.Tensor]) -> list[list[float]]:
        """Fill the tensors, and return the losses of the epochs that are done."""
        arrays = read_arrays(self.path) if self.path.exists() else {}
        if str(arrays.get("identity")) != self.identity:
            return []
        for number, tensor in enumerate(tensors):
            tensor.detach().copy_(torch.tensor(arrays[str(number)]))
        console.say(f"  going on after epoch {len(arrays['losses'])}")
        return list(arrays["losses"].tolist())
