"""Convert between a data directory's features and a folder of HTK files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from icefall_ext.data.utterance import file_name
from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.features.htk import read_htk, write_htk
from icefall_ext.features.htk_kinds import with_deltas
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import numbered_lines, write_lines


def write_htk_folder(dataset: Dataset, windows: tuple[int, ...], out: Path, final: Path) -> None:
    frames = Frames(dataset, FeaturePipeline(delta_windows=windows))
    kind = with_deltas(dataset.kind.htk_kind, len(windows))
    names = [f"{file_name(utterance.id)}.htk" for utterance in dataset.utterances]
    computed = frames.map(frames.__getitem__, "writing")
    for shard, features in zip(frames.shards, computed, strict=True):
        for item, matrix in zip(shard, features, strict=True):
            write_htk(out / names[item], matrix, dataset.kind.frame_shift, kind)
    paths = [str(final / name) for name in sorted(names)]
    write_lines(out / "htk.scp", (f'"{path}"' if " " in path else path for path in paths))


class HtkFolder:
    """This finds some utterances' files in an HTK script file. Iterating reads them."""

    def __init__(self, script: Path, ids: Sequence[str]) -> None:
        listed: dict[str, Path] = {}
        for number, line in numbered_lines(script):
            path = Path(line.strip('"'))
            if listed.setdefault(unquote(path.stem), path) != path:
                raise UserError(f"{script}:{number}: an earlier file is named {path.stem} too.")
        refuse([name for name in ids if name not in listed], f"{script} has no file named after:")
        self.paths = {name: listed[name] for name in ids}
        first, self.frame_shift, self.kind = read_htk(self.paths[ids[0]])
        self._dim = first.shape[1]

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        for name, path in self.paths.items():
            matrix, frame_shift, kind = read_htk(path)
            if (matrix.shape[1], frame_shift, kind) != (self._dim, self.frame_shift, self.kind):
                raise UserError(f"{path} differs from the first file in kind, size or frame shift.")
            yield name, matrix
