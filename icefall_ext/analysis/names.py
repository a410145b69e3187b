"""The names of SNRs, conditions and systems."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from icefall_ext.audio.options import CLEAN
from icefall_ext.outside.options import TRAINING as OUTSIDE_TRAINING
from icefall_ext.scoring.trials import LISTENER, MASKER, ORIGINAL, PERCEPTUAL, PROCESS, Trial

ALL = "all"
MOST_NAMED = 8  # conditions in a sentence
LISTENERS = "listeners"  # the system that they form, and the responder of a table that names none


@cache
def snr_label(text: str) -> str:
    """Return an SNR in one spelling, such as ``-6.2`` for ``-6,20 dB``. Other text is unchanged."""
    if text.lower() in (CLEAN, "quiet", "inf"):
        return CLEAN
    number = re.fullmatch(r"(?i)([-+]?\d*[.,]?\d+) ?(?:db)?", text.replace("\N{MINUS SIGN}", "-"))
    return f"{float(number[1].replace(',', '.')) + 0.0:g}" if number else text


def snr_order(snr: str) -> tuple[float, str]:
    """Return a sort key: the SNR in dB, or inf and the name for quiet and other names."""
    with suppress(ValueError):
        if math.isfinite(number := float(snr)):
            return number, ""
    return math.inf, snr


def with_unit(condition: str) -> str:
    """Return a condition's name for a caption, with dB after its SNR."""
    *names, snr = condition.replace("_", " ").split(" ")
    if not math.isfinite(snr_order(snr)[0]):
        return " ".join([*names, snr])
    return " ".join([*names, snr.replace("-", "\N{MINUS SIGN}"), "dB"])


def listed(names: Sequence[str]) -> str:
    """Join names as in 'a, b and c'."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def condition_names(conditions: Iterable[tuple[str, str]]) -> str:
    """Name a few pairs of a setting and an SNR one by one, and many by their SNRs."""
    ordered = sorted(conditions, key=lambda condition: (condition[0], snr_order(condition[1])))
    if len(ordered) <= MOST_NAMED:
        return listed([with_unit(" ".join(condition).strip()) for condition in ordered])
    snrs = listed([with_unit(snr) for snr in sorted({snr for _, snr in ordered}, key=snr_order)])
    return f"every test at {snrs}"


def plural(kind: str) -> str:
    return "phonemes" if kind == ALL else f"{kind}s"


def is_resynthesised(signal: str) -> bool:
    """Return whether the column 'signal' says so, in British or American spelling."""
    return signal.startswith("resynthes")


def train_name(train: str, snrs: Iterable[str]) -> str:
    """Return 'matched' for a model tested only at its training SNR, so that such form one curve."""
    return "matched" if set(map(snr_label, snrs)) == {snr_label(train)} else train


def system_names(trials: Sequence[Trial]) -> list[str]:
    """Return the name of each trial's system, with what tells it from the other systems.

    All listeners are one system, unless their signals differ.
    """
    columns = ("role", "responder", "features", "train", "labels", "signal", "source", PROCESS)
    keys = [tuple(trial.get(name, "") for name in columns) for trial in trials]
    snrs = defaultdict(set)
    for key, trial in zip(keys, trials, strict=True):
        snrs[key].add(trial["snr"])
    # Listeners and outside recognisers have no features or training set that would name them.
    ours = [key for key in snrs if key[0] != LISTENER and key[3] != OUTSIDE_TRAINING]
    trains = {key: train_name(key[3], snrs[key]) for key in ours}
    front_ends = Counter(responder for responder, _ in {key[1:3] for key in trains})
    names = {}
    for key in snrs:
        role, responder, features, _, labels, signal, source, process = key
        parts = [LISTENERS if role == LISTENER else responder]
        if key in trains and front_ends[responder] > 1:
            parts.append(features)
        if trains.get(key) and len(set(trains.values())) > 1:
            parts.append(f"train {trains[key]}")
        if role != LISTENER and labels == PERCEPTUAL:
            parts.append(PERCEPTUAL)
        remarks = [process, "" if signal == ORIGINAL else signal, "published" if source else ""]
        if any(remarks):
            parts.append(f"({', '.join(filter(None, remarks))})")
        names[key] = " ".join(filter(None, parts))
    return [names[key] for key in keys]


def setting_names(trials: Sequence[Trial]) -> list[str]:
    """Return each trial's noise if there are several, after its test set if that tells more."""
    noises = [t.get(MASKER) or ("" if t["snr"] == CLEAN else t.get("noise", "")) for t in trials]
    if len(set(noises) - {""}) < 2:
        noises = [""] * len(trials)
    keys = [(t.get("test", ""), noise, t["snr"]) for t, noise in zip(trials, noises, strict=True)]
    named = {key for key in keys if key[0]}
    by_test = len(named) > len({key[1:] for key in named})
    return [f"{test} {noise}".strip() if by_test else noise for test, noise, _ in keys]
