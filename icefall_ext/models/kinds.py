"""This module tells the kind of model in a directory. It loads without numpy."""

from pathlib import Path
from typing import Any

from icefall_ext.models.templates.options import TEMPLATES, files_of
from icefall_ext.pipeline.files import read_json


def kind_of(model: Path) -> str:
    """Return gmm, vts, discrete, network, fused or templates, or '' if there is no model."""
    if (model / "model.json").is_file():
        return str(read_json(model / "model.json").get("kind", ""))
    return TEMPLATES if files_of(model, TEMPLATES)[0].is_file() else ""


def history_of(model: Path) -> list[dict[str, Any]]:
    """Return the training stages of a GMM, and none for any other kind of model."""
    return list(read_json(model / "model.json")["history"]) if kind_of(model) == "gmm" else []


def is_speaker_adapted(model: Path) -> bool:
    """Return whether the model's last training stage was speaker adaptive training."""
    history = history_of(model)
    return bool(history) and history[-1]["method"] == "sat"
