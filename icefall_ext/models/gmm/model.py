"""This module defines the GMM-HMM acoustic model."""

from dataclasses import dataclass, field
from typing import Any

from icefall_ext.models.acoustic import AcousticModel, Arrays, Scorer
from icefall_ext.models.gmm.mixtures import Gmm


@dataclass(frozen=True)
class Model(AcousticModel):
    kind = "gmm"
    gmm: Gmm
    # Of a speaker-adapted model: the same pdfs for features that are not yet adapted.
    unadapted: Gmm | None = None
    # Of a gender-dependent model, or the like: the field, and the pdfs for each of its values.
    variant_field: str = ""
    variants: dict[str, Gmm] = field(default_factory=dict)

    def scorers(self, adapted: bool = False) -> dict[str, Scorer]:
        if adapted:
            return {"": self.gmm}
        return {**self.variants} or {"": self.unadapted or self.gmm}

    @property
    def is_speaker_adapted(self) -> bool:
        return self.unadapted is not None

    @property
    def size(self) -> str:
        return f"{self.tree.num_pdfs} pdfs, {len(self.gmm.weights)} Gaussians"

    def own_parts(self) -> tuple[dict[str, Any], Arrays]:
        arrays = self.gmm.to_arrays("gmm")
        arrays |= self.unadapted.to_arrays("unadapted") if self.unadapted else {}
        for number, gmm in enumerate(self.variants.values()):
            arrays |= gmm.to_arrays(f"variant{number}")
        return {"variant_field": self.variant_field, "variants": list(self.variants)}, arrays

    @classmethod
    def own_fields(cls, stored: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        adapts, names = "unadapted.means" in arrays, stored["variants"]
        return {
            "gmm": Gmm.from_arrays(arrays, "gmm"),
            "unadapted": Gmm.from_arrays(arrays, "unadapted") if adapts else None,
            "variant_field": stored["variant_field"],
            "variants": {v: Gmm.from_arrays(arrays, f"variant{n}") for n, v in enumerate(names)},
        }
