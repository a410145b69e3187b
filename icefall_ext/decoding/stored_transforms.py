"""A decode directory keeps its fMLLR transforms, for other decodes of the same data."""

import json
from pathlib import Path

import numpy as np
import xxhash

from icefall_ext.decoding.options import TRANSFORMS
from icefall_ext.features.dataset import Adaptation, Frames
from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.errors import UserError, refuse


def _space_of(frames: Frames) -> str:
    """Return a digest that is equal for models whose transforms act on the same features."""
    settings, arrays = frames.pipeline.to_stored()
    described = json.dumps([frames.dataset.kind.front_end, frames.dim, settings]).encode()
    return xxhash.xxh3_64_hexdigest(b"".join([described, *(a.tobytes() for a in arrays.values())]))


def write_transforms(frames: Frames, out: Path) -> None:
    if frames.adaptation:
        ids = np.array([utterance.id for utterance in frames.dataset.utterances])
        described = {"utterances": ids, "space": np.array(_space_of(frames))}
        write_arrays(out / TRANSFORMS, described | frames.adaptation._asdict())


def read_transforms(decode_dir: Path, frames: Frames) -> Adaptation:
    """Return another decode's transforms, for the utterances of these frames."""
    if not (decode_dir / TRANSFORMS).is_file():
        raise UserError(f"{decode_dir} has no fMLLR transforms. Run steps/decode_fmllr.sh.")
    stored = read_arrays(decode_dir / TRANSFORMS)
    if stored["space"] != _space_of(frames):
        raise UserError(
            f"the transforms in {decode_dir} are for other features, or another projection of "
            "them. Without them, the model adapts by itself."
        )
    groups = dict(zip(stored["utterances"].tolist(), stored["group"].tolist(), strict=True))
    ids = [utterance.id for utterance in frames.dataset.utterances]
    refuse([name for name in ids if name not in groups], f"{decode_dir} has no transform for:")
    return Adaptation(np.array([groups[name] for name in ids]), stored["matrices"])
