"""This module tells the kind of model in a directory. It loads without numpy."""

from pathlib import Path
from typing import Any

from icefall_ext.models.templates.options import TEMPLATES, files_of
from icefall_ext.pipeline.errors import UserError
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
    """Return whether the model's last training stage, but for MMI, was speaker adaptive."""
    methods = [stage["method"] for stage in history_of(model) if stage["method"] != "mmi"]
    return methods[-1:] == ["sat"]


def iteration_dir(model: Path, iteration: int) -> Path:
    return model / f"iteration_{iteration}"


def model_after(iteration: int, model: Path) -> Path:
    """Return the directory of the model as it was after an iteration of its last training stage."""
    if not kind_of(model):
        raise UserError(f"{model} holds no model.")
    last = history_of(model)[-1:]
    if last and last[0]["options"].get("num_iters") == iteration:
        return model
    if not kind_of(earlier := iteration_dir(model, iteration)):
        raise UserError(
            f"{model} has no model of iteration {iteration}. "
            "Only steps/train_mmi.sh keeps each one, up to its --num-iters."
        )
    return earlier
