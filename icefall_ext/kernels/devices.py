"""Choose the device on which torch computes, and its precision."""

import torch
from llvmlite.binding import get_host_cpu_features

from icefall_ext.pipeline.errors import UserError


def device_named(name: str = "auto") -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda: torch finds no GPU.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Tell whether the device has bf16 in hardware, which doubles the speed."""
    if device.type == "cuda":
        return bool(torch.cuda.get_device_capability(device)[0] >= 8)
    return bool(get_host_cpu_features().get("avx512bf16")) and torch.__version__ >= "2"
