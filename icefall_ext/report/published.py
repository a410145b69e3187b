"""Published accuracies on OLLO and the Consonant Challenge, in percent.

They belong beside ours only where ``CorpusFacts.published_counts`` holds.
"""

from collections.abc import Sequence
from typing import NamedTuple

from icefall_ext.analysis.names import ALL, LISTENERS
from icefall_ext.corpora.consonant_challenge.layout import SETS, Group
from icefall_ext.scoring.trials import RESYNTHESISED

# The thesis quotes Set V's SNRs for the speech segments, by adding this to the file's (3.2.3).
FILE_TO_SPEECH_SNR = 3.8  # dB
TANDEM = "gabor-tandem"


class Score(NamedTuple):
    responder: str  # LISTENERS, those of RESYNTHESISED speech, or a recogniser's front end
    subset: str  # ALL, or a condition as in style=fast, dialect=BV or test=test3
    snr: str  # by the SNR rule of the preset
    accuracy: float
    source: str


def _table(
    responder: str, subsets: Sequence[str], rows: dict[str, Sequence[float]], source: str
) -> list[Score]:
    return [
        Score(responder, subset, snr, accuracy, source)
        for snr, row in rows.items()
        for subset, accuracy in zip(subsets, row, strict=True)
    ]


def _over_the_file(rows: dict[str, Sequence[float]]) -> dict[str, Sequence[float]]:
    return {
        snr if snr == "clean" else f"{round(float(snr) - FILE_TO_SPEECH_SNR, 1):g}": row
        for snr, row in rows.items()
    }


def _by_front_end(rows: dict[str, Sequence[float]], source: str) -> list[Score]:
    return [
        Score(front_end, ALL, snr, accuracy, source)
        for front_end, row in rows.items()
        for snr, accuracy in zip(("-5", "0", "5", "10", "20", "30"), row, strict=True)
    ]


_STYLES = [f"style={style}" for style in ("normal", "fast", "slow", "loud", "soft", "question")]
_DIALECTS = [f"dialect={dialect}" for dialect in ("NO", "EF", "BV", "EP", "FR")]
_TABLE_3_4 = "Meyer 2009, table 3.4"
_TABLES_4_4_AND_4_5 = "Meyer 2009, tables 4.4 and 4.5"
_PAPER = "Meyer and Kollmeier 2010"

# By the SNRs that the table prints.
_SET_V_LISTENERS: dict[str, Sequence[float]] = {"-6.2": (74.5, 78.6, 72.3, 77.2, 79.3, 63.3, 76.3)}
_SET_V: dict[str, Sequence[float]] = {
    "clean": (80.4, 85.3, 78.8, 82.3, 76.6, 79.1, 80.5),
    "18.8": (77.5, 83.5, 76.1, 81.3, 73.1, 75.9, 75.3),
    "13.8": (76.0, 82.3, 72.9, 80.7, 71.3, 73.1, 75.6),
    "8.8": (72.8, 80.4, 67.9, 78.4, 67.0, 69.5, 73.8),
    "6.8": (69.7, 76.3, 64.5, 75.8, 65.2, 65.8, 70.6),
    "3.8": (64.5, 71.5, 60.0, 69.5, 60.3, 59.2, 66.2),
    "-1.2": (54.0, 60.3, 50.5, 58.4, 54.4, 47.0, 53.6),
    "-6.2": (31.8, 35.2, 35.5, 32.2, 36.2, 21.0, 30.5),
}
_SET_D_LISTENERS: dict[str, Sequence[float]] = {"-6.2": (74.0, 81.5, 80.9, 77.6, 70.2, 59.7)}
_SET_D: dict[str, Sequence[float]] = {
    "clean": (82.1, 88.4, 84.5, 79.1, 84.1, 74.2),
    "13.8": (79.3, 87.0, 82.5, 75.4, 78.5, 73.2),
    "6.8": (73.6, 81.5, 76.9, 71.5, 72.4, 65.9),
    "3.8": (68.5, 75.4, 72.4, 66.8, 68.0, 59.8),
    "-6.2": (34.0, 42.6, 34.0, 36.2, 30.8, 26.3),
}
# By style alone, and without -10 and 10 dB: the tables print no more.
_NORMAL_TRAINING: dict[str, Sequence[float]] = {
    "clean": (78.0, 68.3, 75.2, 55.9, 67.0, 59.2),
    "5": (76.2, 62.7, 72.1, 54.3, 59.1, 56.2),
    "0": (70.2, 53.2, 61.7, 50.0, 47.2, 53.1),
    "-5": (46.4, 37.6, 37.7, 37.6, 27.0, 33.6),
}
_NORMAL_TRAINING_GABOR: dict[str, Sequence[float]] = {
    "clean": (78.6, 65.6, 69.6, 67.3, 66.4, 70.6),
    "5": (75.9, 58.2, 62.2, 55.2, 61.8, 58.2),
    "0": (69.3, 52.1, 56.1, 50.3, 51.1, 50.4),
    "-5": (56.2, 41.4, 44.8, 40.1, 37.5, 37.5),
}
_SI: dict[str, Sequence[float]] = {
    "rastamat-mfcc": (40.9, 63.1, 75.2, 81.1, 84.4, 85.1),
    "rastamat-plp": (49.0, 63.5, 73.2, 77.2, 83.5, 82.1),
    "rasta-plp": (49.1, 65.2, 71.5, 75.1, 84.0, 85.1),
}
_SD: dict[str, Sequence[float]] = {
    "rastamat-mfcc": (29.7, 53.4, 61.3, 65.2, 66.7, 68.0),
    "rastamat-plp": (31.9, 45.0, 52.7, 62.8, 68.7, 70.8),
    "rasta-plp": (29.2, 44.4, 51.4, 53.3, 55.2, 62.9),
}

# By preset. These are no recogniser's, nor of the recipe's stimuli.
OLLO_RESYNTHESISED = {
    "thesis3": _table(
        RESYNTHESISED,
        [ALL, *_STYLES],
        _over_the_file({"3.8": (72.4, 76.3, 68.0, 77.7, 68.8, 68.5, 75.3)}),
        _TABLE_3_4,
    ),
    "thesis3_set_d": _table(
        RESYNTHESISED,
        [ALL, *_DIALECTS],
        {"3.8": (73.8, 77.5, 79.2, 75.1, 71.3, 65.7)},
        _TABLE_3_4,
    ),
}

# By preset.
OLLO = {
    "thesis3": [
        *_table(LISTENERS, [ALL, *_STYLES], _over_the_file(_SET_V_LISTENERS), _TABLE_3_4),
        *_table("thesis-mfcc", [ALL, *_STYLES], _over_the_file(_SET_V), _TABLE_3_4),
    ],
    "thesis3_set_d": [
        *_table(LISTENERS, [ALL, *_DIALECTS], _SET_D_LISTENERS, _TABLE_3_4),
        *_table("thesis-mfcc", [ALL, *_DIALECTS], _SET_D, _TABLE_3_4),
    ],
    "thesis4": [
        *_table("rastamat-mfcc", _STYLES, _NORMAL_TRAINING, _TABLES_4_4_AND_4_5),
        *_table(TANDEM, _STYLES, _NORMAL_TRAINING_GABOR, _TABLES_4_4_AND_4_5),
    ],
    "meyer2010": [
        Score(LISTENERS, ALL, "-6", 75.5, f"{_PAPER}, section 3.1"),
        *_by_front_end(_SI, f"{_PAPER}, table 2"),
    ],
    "meyer2010_sd": _by_front_end(_SD, f"{_PAPER}, table 3a"),
}

_CHALLENGE = "Cooke and Scharenborg 2008"
# 23 native listeners in test sets 1 to 7.
_HEARD = (93.8, 79.5, 76.5, 72.2, 66.7, 79.2, 71.4)
# The paper scores its baselines only on the clean set.
CONSONANT_CHALLENGE = [
    *(
        Score(LISTENERS, f"test={Group('test', n).name}", snr, mean, f"{_CHALLENGE}, table 2")
        for (n, (_, snr)), mean in zip(SETS.items(), _HEARD, strict=True)
    ),
    Score("htk-mfcc", "test=test1", "clean", 88.5, f"{_CHALLENGE}, section 4.1"),
    Score("ratemap", "test=test1", "clean", 84.4, f"{_CHALLENGE}, section 4.1"),
]
