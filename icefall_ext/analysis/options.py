"""The options of the analyses. This module imports no numpy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from icefall_ext.data.facts import STAND_IN
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import existing
from icefall_ext.pipeline.options import Limits, Seed

SPECTRA = "spectra.tsv"
LOWEST_SNR, HIGHEST_SNR, SNR_STEP = -60, 30, 3  # in dB, of the search for a threshold
SEARCH = "search.json"  # beside its trials: the target, and the words of each closed set
# Each folder here may hold a corpus's tables. The analyses read those, and import nothing from it.
CORPORA = Path(__file__).parents[1] / "corpora"
FEATURE_TABLES = {path.stem: path for path in sorted(CORPORA.glob("*/phonetic_features/*.tsv"))}
STAND_IN_ALONE = (
    f"the scores of a {STAND_IN} say nothing about real speech, so they cannot stand "
    "beside listeners' or real ones. Give the real corpus, or analyse each by itself."
)
Listeners = Annotated[
    str, "Files of listeners' trials, votes, confusions or scores, separated by commas."
]
Phones = Annotated[Path | None, "A CTM file that gives the durations of the presented phones."]


@dataclass(frozen=True)
class AnalysisOptions:
    """The options that all analyses of trials share."""

    phonetic_features: Annotated[
        str,
        f"A table of phonetic features, or one of {', '.join(FEATURE_TABLES)}. "
        "The default is the first that fits.",
    ] = ""
    factors: Annotated[
        tuple[str, ...], "The ANOVA's factors in order: columns, listener, or interactions as A:B."
    ] = ()
    references: Annotated[
        tuple[str, ...],
        "The conditions, as COLUMN=VALUE, against which the others' cost in dB is measured. "
        "The default is style=normal,dialect=NO.",
    ] = ()
    rank_snrs: Annotated[
        tuple[str, ...], "Rank the systems by their mean accuracy at only these SNRs."
    ] = ()
    threshold: Annotated[float, "The accuracy in percent that defines the SRT.", Limits(1, 99)] = (
        50.0
    )
    duration_bins: Annotated[
        int, "The number of duration bins, of equal width.", Limits(2, 100)
    ] = 10
    fewest_trials: Annotated[
        int, "The fewest trials that a duration bin needs.", Limits(1, 10**6)
    ] = 25
    margin: Annotated[
        float, "A band is audible this many dB over the masker.", Limits(-100, 100)
    ] = 10.0
    seed: Seed = 0

    def feature_files(self) -> list[Path]:
        """Return the tables of phonetic features that may apply."""
        if not self.phonetic_features:
            return list(FEATURE_TABLES.values())
        path = FEATURE_TABLES.get(self.phonetic_features, Path(self.phonetic_features).expanduser())
        if not path.is_file():
            raise UserError(
                f"--phonetic-features: '{path}' is no file, nor one of {', '.join(FEATURE_TABLES)}."
            )
        return [path]


def listed_files(text: str) -> list[Path]:
    """Return the files in a list. Only commas separate them, as paths may have spaces."""
    paths = [Path(part.strip()).expanduser() for part in text.split(",") if part.strip()]
    return existing(paths)
