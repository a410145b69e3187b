"""Made-up tables of trials whose answers are known."""

from pathlib import Path

import numpy as np

from icefall_ext.analysis.distances import Spectra
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.joining import joined
from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.reading import read_trials
from icefall_ext.analysis.study import Study
from icefall_ext.scoring.trials import write_trial_table

PHONEMES = "p t b d s S".split()


def simulated(responder, snrs, midpoint, role="machine", speakers=6, each=2, seed=0):
    """Return trials whose accuracy is logistic in the SNR. Soft speech costs 3 dB."""
    rng = np.random.default_rng(seed)
    trials = []
    for snr in snrs:
        for speaker, place, style, take in np.ndindex(speakers, len(PHONEMES), 2, each):
            right = rng.random() < 1 / (1 + np.exp((midpoint + 3 * style + 2.5 - place - snr) / 3))
            token = f"s{speaker}-{place}-{style}-{take}"
            trials.append(
                {
                    "responder": responder,
                    "role": role,
                    "utterance": f"{token}-snr{snr}",
                    "source_id": token,
                    "presented": PHONEMES[place],
                    "response": PHONEMES[place if right else place ^ 1],
                    "snr": str(snr),
                    "speaker": f"s{speaker}",
                    "style": ("normal", "soft")[style],
                }
            )
    return trials


def saved(name, trials):
    write_trial_table(Path(name), trials)
    return name


def findings_of(*machines, listeners=(), spectra=None, **options):
    """Return the analyses of some files, without drawing them."""
    trials = read_trials(list(map(Path, machines)))
    trials += read_trials(list(map(Path, listeners)), "listener")
    study = Study(joined(trials)[0], AnalysisOptions(**options))
    return Findings(study, spectra or Spectra([], {}))


def tables_of(*machines, **options):
    return findings_of(*machines, **options).tables


def column(table, name, **values):
    return [row[name] for row in table.where(**values)]
