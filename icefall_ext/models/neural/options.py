"""This module holds the options of a network's training. It loads without numpy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.pipeline.options import Limits, Seed


@dataclass(frozen=True)
class Augmentation:
    """Each epoch is augmented anew. Noise, warp and colour need a log mel filter bank."""

    tempo: Annotated[float, "Change the duration by up to this share.", Limits(0, 0.5)] = 0.15
    warp: Annotated[float, "Scale frequencies by up to this share.", Limits(0, 0.5)] = 0.1
    colour: Annotated[float, "Vary the frequency response by this many dB.", Limits(0, 30)] = 4.0
    noise_share: Annotated[float, "Add noise to this share of the utterances.", Limits(0, 1)] = 0.8
    least_snr: Annotated[float, "Add noise at this SNR or higher, in dB.", Limits(-30, 60)] = -3.0
    most_snr: Annotated[float, "Add noise at this SNR or lower, in dB.", Limits(-30, 60)] = 20.0
    noise_data: Annotated[Path | None, "Also add noise from this data directory's features."] = None
    band_mask: Annotated[float, "Mask up to this share of the bands, twice.", Limits(0, 1)] = 0.15
    time_mask: Annotated[float, "Mask stretches of up to this many seconds.", Limits(0, 1)] = 0.08


@dataclass(frozen=True)
class NetworkOptions(Augmentation):
    channels: Annotated[int, "Give the 2-D convolutions this many channels.", Limits(4, 256)] = 32
    width: Annotated[int, "Give the residual blocks this many channels.", Limits(8, 2048)] = 192
    blocks: Annotated[int, "Use this many residual blocks over time.", Limits(0, 48)] = 4
    dropout: Annotated[float, "Drop this share of each block's channels.", Limits(0, 0.9)] = 0.1
    epochs: Annotated[
        int, "Train for this many epochs. With 0, --hours decides, from 8 to 150.", Limits(0, 10**4)
    ] = 0
    hours: Annotated[float, "Train on this many hours over all epochs.", Limits(0.001, 1e6)] = 30.0
    learning_rate: Annotated[float, "Use this peak learning rate.", Limits(1e-6, 1)] = 0.004
    weight_decay: Annotated[float, "Use this weight decay, as in AdamW.", Limits(0, 10)] = 0.5
    pieces: Annotated[
        int, "Put this many micro-batches of 20 s in a batch. Each can use a core.", Limits(1, 256)
    ] = 2
    test_warps: Annotated[
        tuple[float, ...], "In recognition, average over these frequency warps.", Limits(0.5, 2)
    ] = (0.94, 1.0, 1.06)
    held_out: Annotated[
        float | None,
        "Hold out this share of the speakers. The default is 0.1, or 0 for closed sets.",
        Limits(0, 0.9),
    ] = None
    device: Annotated[Literal["auto", "cpu", "cuda"], "Train on auto, cpu or cuda."] = "auto"
    seed: Seed = 0
