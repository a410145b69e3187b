"""Measure the time and size of a report on 100,000 simulated trials.

Run: python -m benchmarks.report DIR
"""

import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.timing import ours, seconds
from icefall_ext.corpora.ollo.layout import LOGATOMES, STYLES
from icefall_ext.scoring.trials import LISTENER, MACHINE, Trial, write_trial_table

# The design of Meyer (2009): 3600 tokens, six listeners at one SNR, and machines at several.
RESPONDERS = [(LISTENER, f"listener{n}", -12, [-6]) for n in range(6)]
RESPONDERS += [(MACHINE, f"system{n}", -n, [-10, -6, 0, 5, 10, 20]) for n in range(4)]


def simulated_trials() -> Iterator[Trial]:
    rng = np.random.default_rng(0)
    kinds = {it.middle: it.kind for it in LOGATOMES.values()}
    alternatives = {kind: [p for p in kinds if kinds[p] == kind] for kind in kinds.values()}
    ease = dict(zip(kinds, rng.normal(0, 3, len(kinds)), strict=True))
    tokens = list(product(range(4), enumerate(STYLES), LOGATOMES.values()))
    durations = rng.gamma(5, 0.03, len(tokens))
    for role, responder, midpoint, snrs in RESPONDERS:
        for snr, (number, (speaker, (place, style), item)) in product(snrs, enumerate(tokens)):
            level = snr - midpoint + ease[item.middle] + speaker / 2 + place / 2 - 4
            is_known = rng.random() < 0.92 / (1 + np.exp(-level / 3))
            own = alternatives[item.kind]
            yield {
                "responder": responder,
                "role": role,
                "utterance": f"token{number}-snr{snr}",
                "source_id": f"token{number}",
                "presented": item.middle,
                "response": item.middle if is_known else own[rng.integers(len(own))],
                "snr": str(snr),
                "speaker": f"speaker{speaker}",
                "style": style,
                "duration": f"{durations[number]:.3f}",
                "closed_set": item.closed_set,
            }


def main() -> None:
    folder, trials = Path(sys.argv[1]), list(simulated_trials())
    folder.mkdir(parents=True, exist_ok=True)
    write_trial_table(table := folder / "simulated.tsv", trials)
    arguments = ("analyse", "--force", "true", "--title", "Simulated trials", folder, table)
    taken = seconds(ours, "utils/icefall-ext", *arguments)
    page = (folder / "report.html").stat().st_size
    beside = sum(path.stat().st_size for path in folder.glob("report/*/*"))
    print(
        f"{len(trials)} trials: {taken:.1f} s, {page / 1e6:.2f} MB, {beside / 1e6:.2f} MB beside it"
    )


if __name__ == "__main__":
    main()
