"""Read and write the files that describe stored features. This module loads without numpy."""

import os
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.kaldi_dir import FRAME_SHIFT, read_frame_shift, read_table
from icefall_ext.features.htk_kinds import require_same_kind
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_versioned, write_json
from icefall_ext.pipeline.fingerprints import RECORDS, read_record, watched_files_changed

INDEX = "feats.scp"
DESCRIPTION = "feats.json"
ORIGINS = "feats.origins"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class FeatureKind:
    """This records how features were made. Those from other tools have no front end or rate."""

    front_end: str = "external"
    options: dict[str, Any] = field(default_factory=dict)
    sample_rate: int = 0
    frame_shift: float = 0.01  # seconds
    htk_kind: str = "USER"

    def __post_init__(self) -> None:
        if self.front_end == "encoder" and self.options.get("layer", -1) >= 0:
            self.options.setdefault("final_norm", True)  # Release 0.1.0 always applied it.

    @classmethod
    def read(cls, data: Path) -> "FeatureKind":
        if not (data / DESCRIPTION).exists():
            return cls(frame_shift=read_frame_shift(data))
        description = read_versioned(data / DESCRIPTION, "features", FORMAT_VERSION, "")
        return cls(**{key: value for key, value in description.items() if key != "format_version"})

    @property
    def is_spectral(self) -> bool:
        """Tell whether the features are log mel bands and nothing else."""
        return self.front_end == "fbank" and not self.options["use_energy"]

    def write(self, data: Path) -> None:
        write_json(data / DESCRIPTION, {"format_version": FORMAT_VERSION, **asdict(self)})

    @property
    def has_deltas(self) -> bool:
        return "_D" in self.htk_kind

    def with_dropping(self, drops: bool) -> "FeatureKind":
        return replace(self, options={**self.options, "drop_frames": True}) if drops else self

    def require_all_frames(self, data: Path, purpose: str) -> None:
        """Refuse features with dropped frames, whose numbers say nothing of their times."""
        if self.options.get("drop_frames"):
            raise UserError(
                f"frames were dropped from the features of {data}, so we cannot {purpose}. "
                "Use a front end that keeps them all."
            )

    def require_same(self, other: "FeatureKind", ours: object, theirs: object) -> None:
        """Refuse features of another kind. ``ours`` and ``theirs`` name both in the message."""
        if "external" in (self.front_end, other.front_end):
            kinds = (self.front_end, self.htk_kind), (other.front_end, other.htk_kind)
            require_same_kind(*kinds, ours, theirs)
            return
        mine, yours = (
            {"front end": kind.front_end, "sample rate": kind.sample_rate, **kind.options}
            for kind in (self, other)
        )
        for name, value in mine.items():
            if name == "dither" or yours.get(name, value) == value:
                continue
            remedy = f"Compute the features of {theirs} again"
            if isinstance(value, list):
                raise UserError(f"{ours} and {theirs} have different {name}. {remedy}.")
            if name == "sample rate":
                remedy += f" with --sample-frequency {value} --resample true"
            raise UserError(
                f"the {name} is {value} in {ours} and {yours[name]} in {theirs}. {remedy}."
            )


def read_origins(data: Path) -> dict[str, str]:
    """Return the lines of ``feats.origins``. Features without a description are another tool's."""
    return read_table(data / ORIGINS, []) if (data / DESCRIPTION).exists() else {}


def feature_files(data: Path) -> list[Path]:
    """Return all files of a data directory's features: the index, description and archives.

    Features of audio that has changed are refused, so that no step is up to date with them.
    """
    if not (data / INDEX).is_file():
        raise UserError(f"{data} has no features. Run steps/make_mfcc.sh {data}, or its like.")
    found = re.findall(r"(?m)^\S+[ \t]+(.*):\d+", (data / INDEX).read_text(errors="replace"))
    archives = list(map(Path, dict.fromkeys(found)))
    folders = {data.resolve(), *(archive.parent for archive in archives)}
    records = (folder / RECORDS / "features.json" for folder in folders)
    # A recipe has looked at the audio once, in the stage that computes the features.
    if "ICEFALL_EXT_RECIPE" not in os.environ and any(
        watched_files_changed(path, read_record(path)) for path in records
    ):
        from icefall_ext.features.origins import require_same_audio

        require_same_audio(data, read_data_dir(data), read_origins(data))
    description = data / DESCRIPTION
    if not description.exists() and (data / FRAME_SHIFT).exists():
        description = data / FRAME_SHIFT
    return [data / INDEX, description, *archives]
