"""This module holds the sizes of a network, which can be read without torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Shape:
    inputs: int
    spectral: bool  # whether the inputs are a log filter bank
    stride: int  # input frames per step
    subframes: int  # output frames per step
    outputs: int
    channels: int
    width: int
    blocks: int

    def output_lengths(self, lengths: np.ndarray) -> np.ndarray:
        return -(-lengths * self.subframes // self.stride)
