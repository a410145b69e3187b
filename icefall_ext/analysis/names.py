"""The names of SNRs, conditions and systems."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from icefall_ext.audio.options import CLEAN
from icefall_ext.scoring.trials import LISTENER, MASKER, ORIGINAL, PERCEPTUAL, PROCESS, Trial

ALL = "all"
LISTENERS = "listeners"  # the system that they form, and the responder of a table that names none


@cache
def snr_label(text: str) -> str:
    """``-6,20 dB`` is ``-6.2``. What is no number stays a name, and lies on no curve."""
    if text.lower() in (CLEAN, "quiet", "inf"):
        return CLEAN
    number = re.fullmatch(r"(?i)([-+]?\d*[.,]?\d+) ?(?:db)?", text.replace("\N{MINUS SIGN}", "-"))
    return f"{float(number[1].replace(',', '.')) + 0.0:g}" if number else text


def snr_order(snr: str) -> tuple[float, str]:
    """In dB. Quiet and all other names come after the numbers, at inf."""
    with suppress(ValueError):
        if math.isfinite(number := float(snr)):
            return number, ""
    return math.inf, snr


def with_unit(condition: str) -> str:
    """A condition's name for a caption."""
    *names, snr = condition.replace("_", " ").split(" ")
    if not math.isfinite(snr_order(snr)[0]):
        return " ".join([*names, snr])
    return " ".join([*names, snr.replace("-", "\N{MINUS SIGN}"), "dB"])


def plural(kind: str) -> str:
    return "phonemes" if kind == ALL else f"{kind}s"


def is_resynthesised(signal: str) -> bool:
    """In British or American spelling."""
    return signal.startswith("resynthes")


def train_name(train: str, snrs: Iterable[str]) -> str:
    """Models that were each tested only at their training SNR form one curve."""
    return "matched" if set(map(snr_label, snrs)) == {snr_label(train)} else train


def system_names(trials: Sequence[Trial]) -> list[str]:
    """Listeners are pooled."""
    columns = ("role", "responder", "features", "train", "labels", "signal", "source", PROCESS)
    keys = [tuple(trial.get(name, "") for name in columns) for trial in trials]
    tested = defaultdict(set)
    for key, trial in zip(keys, trials, strict=True):
        tested[key].add(trial["snr"])
    trains = {key: train_name(key[3], snrs) for key, snrs in tested.items()}
    machines = [key for key in tested if key[0] != LISTENER]
    several_features = len({key[2] for key in machines}) > 1
    several_trains = len({trains[key] for key in machines}) > 1
    names = {}
    for key in tested:
        role, responder, features, _, labels, signal, source, process = key
        parts = [LISTENERS if role == LISTENER else responder]
        if role != LISTENER:
            parts += [features] * several_features
            parts += [f"train {trains[key]}"] * (several_trains and bool(trains[key]))
            parts += [PERCEPTUAL] * (labels == PERCEPTUAL)
        remarks = filter(None, [process, signal * (signal != ORIGINAL), "published" * bool(source)])
        parts += [f"({text})"] if (text := ", ".join(remarks)) else []
        names[key] = " ".join(filter(None, parts))
    return [names[key] for key in keys]


def setting_names(trials: Sequence[Trial]) -> list[str]:
    """The noise if there are several, and the test set if that tells more conditions apart."""
    keys = [
        (t.get("test", ""), t.get(MASKER) or t.get("noise", "") * (t["snr"] != CLEAN), t["snr"])
        for t in trials
    ]
    distinct = set(keys)
    by_noise = len({noise for _, noise, _ in distinct} - {""}) > 1
    named = {(test, noise * by_noise, snr) for test, noise, snr in distinct if test}
    by_test = len(named) > len({key[1:] for key in named})
    return [f"{test * by_test} {noise * by_noise}".strip() for test, noise, _ in keys]
