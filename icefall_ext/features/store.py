"""Features are stored in a Kaldi archive of float matrices, which ``feats.scp`` indexes."""

import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.kaldi_dir import read_table, write_table
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.index import DESCRIPTION, INDEX, FeatureKind, read_origins
from icefall_ext.features.origins import matrix_digest, require_same_audio
from icefall_ext.kernels.ragged import Ragged, offsets_of
from icefall_ext.pipeline.errors import UserError, refuse

_HEADER = struct.Struct("<5sbibi")  # tag, 4, rows, 4, columns
_FLOATS, _DOUBLES = b"\0BFM ", b"\0BDM "
# The rows and columns of any binary matrix: float, double, or compressed in one of three ways.
_SHAPE = re.compile(rb"\0B(?:[FD]M \x04(....)\x04|CM[23]? .{8}(....))(....)", re.DOTALL)
_LONGEST_HEADER = 22


def write_archive(
    matrices: Iterable[tuple[str, np.ndarray]], archive: Path, final: Path, index: Path
) -> dict[str, int]:
    """Write an archive that will move to ``final``, and its index. Return each matrix's rows."""
    entries, lengths = {}, {}
    final = final.parent.resolve() / final.name
    with archive.open("wb", buffering=1 << 20) as stream:
        offset = 0
        for key, matrix in matrices:
            offset += stream.write(key.encode() + b" ")
            entries[key], lengths[key] = f"{final}:{offset}", len(matrix)
            rows, columns = matrix.shape if len(matrix) else (0, 0)
            tag = _DOUBLES if matrix.itemsize == 8 else _FLOATS
            offset += stream.write(_HEADER.pack(tag, 4, rows, 4, columns) + matrix.tobytes())
    write_table(index, entries)
    return lengths


@contextmanager
def _descriptor(path: str) -> Iterator[int]:
    if "\0" in path or not os.access(path, os.R_OK) or Path(path).is_dir():
        raise UserError(f"the archive {path} is missing or unreadable. Compute the features again.")
    with Path(path).open("rb", buffering=0) as stream:
        yield stream.fileno()


def _is_possible(header: bytes, room: int) -> bool:
    """Tell whether a binary matrix fits into ``room`` bytes, before memory is taken for it."""
    if not (shape := _SHAPE.match(header)):
        return not header.startswith(_FLOATS)
    rows = int.from_bytes(shape[1] or shape[2], "little")
    columns = int.from_bytes(shape[3], "little")
    return rows * columns <= room and (columns > 0 if rows else columns < 1 << 20)


def _is_offset(text: str) -> bool:
    return text.isdecimal() and len(text) < 19


def _read_with_kaldi(entry: str) -> np.ndarray:
    """Read a matrix that is compressed, double or text, or an entry with a range or a command."""
    import kaldi_native_io

    try:
        return np.array(kaldi_native_io.FloatMatrix.read(entry).numpy())
    except (RuntimeError, ValueError, MemoryError):
        raise UserError(f"{entry} is no Kaldi matrix. Compute the features again.") from None


class FeatureStore:
    """This reads the stored features of some utterances of a data directory, a batch at a time.

    It refuses features whose audio has changed, and values other than those that were computed.
    ``utterances`` spares reading the data directory again.
    """

    def __init__(
        self, data: Path, ids: Sequence[str], utterances: Sequence[Utterance] | None = None
    ) -> None:
        faults: list[str] = []
        index = read_table(data / INDEX, faults)
        faults += [f"{name} has no features" for name in ids if name not in index]
        refuse(faults, f"{data / INDEX} does not fit {data}. Compute the features again:")
        self.kind, self._data = FeatureKind.read(data), data
        if origins := read_origins(data):
            if utterances is None:
                wanted = set(ids)
                utterances = [u for u in read_data_dir(data) if u.id in wanted]
            require_same_audio(data, utterances, origins)
        # Each is emptied once its matrix has been checked.
        self._digests = [origins.get(name, "").partition(" ")[0] for name in ids]
        here = Path.cwd()  # workers may run elsewhere
        entries = (index[name] for name in ids)
        self.entries = [
            e if e.startswith("/") or e.endswith("|") else f"{here}/{e}" for e in entries
        ]
        # (archive, offset of the values) of a plain float matrix, else ("", 0)
        self._places: list[tuple[str, int]] = []
        shapes = list(self._read_shapes())
        if not origins:
            self._require_kind_of_archives()
        self.lengths = np.array([rows for rows, _ in shapes], np.int64)
        widths = sorted({columns for rows, columns in shapes if rows})
        if len(widths) > 1 and origins:
            raise self._replaced(self.entries[0])
        if len(widths) > 1:
            raise UserError(f"{data / INDEX} mixes features of {widths} dimensions.")
        if not widths:
            raise UserError(f"no utterance of {data} is long enough for a frame.")
        self.dim = widths[0]

    def _replaced(self, entry: str) -> UserError:
        return UserError(
            f"{entry.rpartition(':')[0] or entry} does not hold the features that were computed "
            f"for {self._data}. Compute them again, or make that copy or subset again. If another "
            f"tool made them, delete {self._data / DESCRIPTION}."
        )

    def _require_kind_of_archives(self) -> None:
        """Without origins, at least refuse an archive that another front end has written since."""
        for folder in {Path(path).parent for path in {path for path, _ in self._places if path}}:
            if (folder / INDEX).exists():
                FeatureKind.read(folder).require_same(self.kind, folder, self._data)

    def _read_shapes(self) -> Iterator[tuple[int, int]]:
        parts = [entry.rpartition(":") for entry in self.entries]
        for path, run in groupby(parts, lambda part: part[0] if _is_offset(part[2]) else ""):
            with _descriptor(path or os.devnull) as archive:
                size = os.fstat(archive).st_size
                for part in run:
                    offset = int(part[2]) if path else 0
                    header = os.pread(archive, _LONGEST_HEADER, offset)
                    if not _is_possible(header, size - offset):
                        raise UserError(
                            f"{path} is truncated or damaged at byte {offset}. "
                            "Compute the features again."
                        )
                    if header.startswith(_FLOATS):
                        self._places.append((path, offset + _HEADER.size))
                        yield _HEADER.unpack_from(header)[2::2]
                    elif self._digests[len(self._places)]:
                        raise self._replaced("".join(part))
                    else:
                        self._places.append(("", 0))
                        yield _read_with_kaldi("".join(part)).shape

    def read(self, items: Sequence[int]) -> Ragged:
        """Return float32 (frames, dim) for each of the utterances at these positions."""
        offsets = offsets_of(self.lengths[items])
        values = np.empty((offsets[-1], self.dim), np.float32)
        targets = zip(items, Ragged(values, offsets), strict=True)
        for path, run in groupby(targets, lambda target: self._places[target[0]][0]):
            with _descriptor(path or os.devnull) as archive:
                for item, rows in run:
                    if not len(rows):
                        continue
                    if not path:
                        rows[:] = _read_with_kaldi(self.entries[item])
                    elif os.preadv(archive, [rows.data], self._places[item][1]) != rows.nbytes:
                        raise UserError(f"{path} is truncated. Compute the features again.")
                    if digest := self._digests[item]:
                        if digest != matrix_digest(rows):
                            raise self._replaced(self.entries[item])
                        self._digests[item] = ""
        if not np.isfinite(values).all():
            raise UserError(f"the features from {self.entries[items[0]]} on are not all finite.")
        return Ragged(values, offsets)

    def check(self) -> None:
        """Read every matrix, and refuse what ``read`` refuses."""
        for item in range(len(self.entries)):
            self.read([item])


class HeldFeatures:
    """This holds features in memory, and is read like a FeatureStore."""

    def __init__(self, features: Ragged, kind: FeatureKind) -> None:
        self._features, self.kind = features, kind
        self.lengths, self.dim = features.lengths, int(features.values.shape[1])

    def read(self, items: Sequence[int]) -> Ragged:
        return self._features.take(np.array(items))
