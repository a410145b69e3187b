"""The options of the analyses. Light to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from icefall_ext.data.facts import STAND_IN
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import existing
from icefall_ext.pipeline.options import Limits, Seed

SPECTRA = "spectra.tsv"
# Each folder here may hold a corpus's tables. The analyses read those, and import nothing from it.
CORPORA = Path(__file__).parents[1] / "corpora"
FEATURE_TABLES = {path.stem: path for path in sorted(CORPORA.glob("*/phonetic_features/*.tsv"))}
STAND_IN_ALONE = (
    f"the scores of a {STAND_IN} say nothing about real speech, so they cannot stand "
    "beside listeners' or real ones. Give the real corpus, or analyse each by itself."
)
Listeners = Annotated[str, "listeners' trials, votes, confusions or scores: files, with commas"]
Phones = Annotated[Path | None, "a CTM of phones, for the durations of the presented ones"]


@dataclass(frozen=True)
class AnalysisOptions:
    phonetic_features: Annotated[
        str, f"a table, or {', '.join(FEATURE_TABLES)} (default: the one that fits)"
    ] = ""
    factors: Annotated[
        tuple[str, ...], "of the ANOVA, in order: columns, listener, or A:B for an interaction"
    ] = ()
    references: Annotated[
        tuple[str, ...],
        "COLUMN=VALUE, against which the other values cost dB (default: style=normal,dialect=NO)",
    ] = ()
    threshold: Annotated[float, "the SRT's accuracy in percent", Limits(1, 99)] = 50.0
    duration_bins: Annotated[int, "of equal width", Limits(2, 100)] = 10
    fewest_trials: Annotated[int, "in a duration bin that counts", Limits(1, 10**6)] = 25
    margin: Annotated[float, "dB by which a band must pass the masker", Limits(-100, 100)] = 10.0
    seed: Seed = 0

    def feature_files(self) -> list[Path]:
        """Those that may apply."""
        if not self.phonetic_features:
            return list(FEATURE_TABLES.values())
        path = FEATURE_TABLES.get(self.phonetic_features, Path(self.phonetic_features).expanduser())
        if not path.is_file():
            raise UserError(
                f"--phonetic-features: '{path}' is no file, nor one of {', '.join(FEATURE_TABLES)}."
            )
        return [path]


def listed_files(text: str) -> list[Path]:
    """Only commas separate them, as paths may have spaces."""
    paths = [Path(part.strip()).expanduser() for part in text.split(",") if part.strip()]
    return existing(paths)
