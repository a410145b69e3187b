"""Read and write the files that describe stored features. This module loads without numpy."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_versioned, write_json

INDEX = "feats.scp"
DESCRIPTION = "feats.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class FeatureKind:
    """This records how features were made. Those from other tools have no front end or rate."""

    front_end: str = "external"
    options: dict[str, Any] = field(default_factory=dict)
    sample_rate: int = 0
    frame_shift: float = 0.01  # seconds
    htk_kind: str = "USER"

    @classmethod
    def read(cls, data: Path) -> "FeatureKind":
        if not (data / DESCRIPTION).exists():
            return cls()
        description = read_versioned(data / DESCRIPTION, "features", FORMAT_VERSION, "")
        return cls(**{key: value for key, value in description.items() if key != "format_version"})

    def write(self, data: Path) -> None:
        write_json(data / DESCRIPTION, {"format_version": FORMAT_VERSION, **asdict(self)})

    def require_same(self, other: "FeatureKind", ours: object, theirs: object) -> None:
        """Refuse features of another kind. ``ours`` and ``theirs`` name both in the message."""
        if "external" in (self.front_end, other.front_end):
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


def feature_files(data: Path) -> list[Path]:
    """Return all files of a data directory's features: the index, description and archives."""
    if not (data / INDEX).is_file():
        raise UserError(f"{data} has no features. Run steps/make_mfcc.sh {data}, or its like.")
    archives = re.findall(r"(?m)^\S+[ \t]+(.*):\d+", (data / INDEX).read_text(errors="replace"))
    return [data / INDEX, data / DESCRIPTION, *map(Path, dict.fromkeys(archives))]
