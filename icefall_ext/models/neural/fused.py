"""A fused model joins a network with the GMM on whose alignments it was trained.

On minutes of speech the two make different errors, and the sum of their scores makes fewer.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from icefall_ext.features.front_ends import Fbank, KaldiSpectrum, Mfcc
from icefall_ext.features.kaldi import cepstral_basis
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.graph_dir import structure_digest
from icefall_ext.models.acoustic import Arrays
from icefall_ext.models.gmm.mixtures import Gmm
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.neural.model import NetworkModel
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.search.interface import Scores
from icefall_ext.search.windows import computed

_PIPELINE = "gmm_pipeline"


@dataclass(frozen=True)
class FusedModel(NetworkModel):
    kind = "fused"
    cepstra: np.ndarray  # (bands, cepstra): from the network's features to the GMM's
    gmm_pipeline: FeaturePipeline
    gmm: Gmm
    gmm_weight: float  # beside the network's scores before their scale

    @classmethod
    def of(cls, network: NetworkModel, source: Model, gmm_weight: float) -> "FusedModel":
        if len({structure_digest(model.topology, model.tree) for model in (network, source)}) > 1:
            raise UserError("the network was not trained on this GMM's alignments.")
        if source.pipeline.cmvn == "speaker" or source.unadapted or source.variants:
            raise UserError("the GMM must know nothing of the speaker: --cmvn none or utterance.")
        bands, cepstra = network.features, source.features
        if (bands.front_end, cepstra.front_end) != (Fbank.name, Mfcc.name):
            raise UserError("the network must be trained on fbank, and the GMM on mfcc.")
        differing = [
            name
            for name in KaldiSpectrum().settings
            if name != "dither" and bands.options[name] != cepstra.options[name]
        ]
        if bands.sample_rate != cepstra.sample_rate:
            differing.append("sample_frequency")
        if bands.options["use_energy"]:
            differing.append("use_energy, which must be false")
        refuse(differing, "the GMM's MFCCs must be of the network's filter bank. These differ:")
        own = {field.name: getattr(network, field.name) for field in fields(network)}
        own["history"] = []  # its training cannot be repeated
        basis = cepstral_basis(Mfcc(**cepstra.options))
        return cls(
            **own,
            cepstra=basis,
            gmm_pipeline=source.pipeline,
            gmm=source.gmm,
            gmm_weight=gmm_weight,
        )

    @property
    def size(self) -> str:
        return f"{super().size}, {len(self.gmm.weights)} Gaussians"

    def score(self, features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        frames = self.gmm_pipeline.apply(features.with_values(features.values @ self.cepstra))
        scores = super().score(features, graphs, graph)
        added = computed(self.gmm.score(frames, graphs, graph), graphs)
        for item in range(len(features)):
            scores.rows(item)[:] += np.float32(self.scale * self.gmm_weight) * added.rows(item)
        return scores

    def own_parts(self) -> tuple[dict[str, Any], Arrays]:
        (described, arrays), (settings, own) = super().own_parts(), self.gmm_pipeline.to_stored()
        arrays |= {f"{_PIPELINE}.{name}": array for name, array in own.items()}
        arrays |= {"cepstra": self.cepstra, **self.gmm.to_arrays("gmm")}
        return {**described, _PIPELINE: settings, "gmm_weight": self.gmm_weight}, arrays

    @classmethod
    def own_fields(cls, stored: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        own = {n.partition(".")[2]: a for n, a in arrays.items() if n.startswith(f"{_PIPELINE}.")}
        return super().own_fields(stored, arrays) | {
            "cepstra": arrays["cepstra"],
            "gmm_pipeline": FeaturePipeline.from_stored(stored[_PIPELINE], own),
            "gmm": Gmm.from_arrays(arrays, "gmm"),
            "gmm_weight": stored["gmm_weight"],
        }
