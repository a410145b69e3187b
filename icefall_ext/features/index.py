"""The files that describe a data directory's features. Light to import."""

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
    """How features were made. Those from other tools have no front end and no rate."""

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
        if "external" in (self.front_end, other.front_end):
            return
        mine, yours = (
            {"front end": kind.front_end, "sample rate": kind.sample_rate, **kind.options}
            for kind in (self, other)
        )
        for name, value in mine.items():
            if name != "dither" and yours.get(name, value) != value:
                if isinstance(value, list):
                    raise UserError(
                        f"{ours} and {theirs} have different {name}. "
                        f"Compute the features of {theirs} again."
                    )
                remedy = f" with --sample-frequency {value} --resample true"
                raise UserError(
                    f"the {name} is {value} in {ours} and {yours[name]} in {theirs}. "
                    f"Compute the features of {theirs} again{remedy * (name == 'sample rate')}."
                )


def feature_files(data: Path) -> list[Path]:
    """All that the features consist of: the index, the description and the archives."""
    if not (data / INDEX).is_file():
        raise UserError(f"{data} has no features. Run steps/make_mfcc.sh {data}, or its like.")
    archives = re.findall(r"(?m)^\S+[ \t]+(.*):\d+", (data / INDEX).read_text(errors="replace"))
    return [data / INDEX, data / DESCRIPTION, *map(Path, dict.fromkeys(archives))]
