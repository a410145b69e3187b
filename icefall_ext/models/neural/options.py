"""The options of a network's training. Light to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.pipeline.options import Limits, Seed


@dataclass(frozen=True)
class Augmentation:
    """Drawn anew in each epoch. Noise, warp and colour need a log mel filter bank."""

    tempo: Annotated[float, "most change of duration, as a share", Limits(0, 0.5)] = 0.15
    warp: Annotated[float, "most scaling of frequency, as a share", Limits(0, 0.5)] = 0.1
    colour: Annotated[float, "spread of a random frequency response, in dB", Limits(0, 30)] = 4.0
    noise_share: Annotated[float, "of the utterances that get noise", Limits(0, 1)] = 0.8
    least_snr: Annotated[float, "of that noise, in dB", Limits(-30, 60)] = -3.0
    most_snr: Annotated[float, "of that noise, in dB", Limits(-30, 60)] = 20.0
    noise_data: Annotated[Path | None, "recordings of noise, with the same features"] = None
    band_mask: Annotated[float, "widest masked band, as a share of all", Limits(0, 1)] = 0.15
    time_mask: Annotated[float, "longest masked stretch, in seconds", Limits(0, 1)] = 0.08


@dataclass(frozen=True)
class NetworkOptions(Augmentation):
    channels: Annotated[int, "of the convolutions over frequency", Limits(4, 256)] = 32
    width: Annotated[int, "of the blocks over time", Limits(8, 2048)] = 192
    blocks: Annotated[int, "over time; each hears 160 ms more either way", Limits(0, 48)] = 4
    dropout: Annotated[float, "share of each block's channels", Limits(0, 0.9)] = 0.1
    epochs: Annotated[int, "0 means as many as make --hours, from 8 to 150", Limits(0, 10**4)] = 0
    hours: Annotated[float, "of speech heard in all", Limits(0.001, 1e6)] = 30.0
    learning_rate: Annotated[float, "at its peak", Limits(1e-6, 1)] = 0.004
    weight_decay: Annotated[float, "decoupled, as in AdamW", Limits(0, 10)] = 0.5
    pieces: Annotated[int, "of 20 s in a batch; each can take a core", Limits(1, 256)] = 2
    test_warps: Annotated[
        tuple[float, ...], "scalings of frequency whose scores the model averages", Limits(0.5, 2)
    ] = (0.94, 1.0, 1.06)
    held_out: Annotated[
        float | None,
        "share of the speakers kept for tuning (default: 0.1, or 0 for closed sets)",
        Limits(0, 0.9),
    ] = None
    device: Annotated[Literal["auto", "cpu", "cuda"], "auto, cpu or cuda"] = "auto"
    seed: Seed = 0
