"""This module tunes the language model weight and insertion penalty on held-out speakers."""

from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from icefall_ext.data.speeds import SPEED
from icefall_ext.decoding.cross_validation import cross_validation_runs, decode_words
from icefall_ext.decoding.options import Passes, Weights
from icefall_ext.decoding.phone_text import read_phone_text
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.lang.phone_loop import phone_decoding_graph
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.options import WEIGHTS, TuningOptions
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.files import write_json
from icefall_ext.scoring.counts import error_rate
from icefall_ext.scoring.decode_dir import edits_of
from icefall_ext.scoring.edits import Edits
from icefall_ext.scoring.options import CONFUSIONS, PhoneTuningOptions
from icefall_ext.scoring.phones import confusions_of, write_confusions

PHONE_ADAPTATION_WEIGHTS = Weights(7)  # for the passes that estimate fMLLR transforms


class GridSearch:
    """This class collects the held-out errors of each setting of the weights, for one grammar."""

    def __init__(self, options: TuningOptions, label: str = "") -> None:
        self._rows, self._label = len(options.lm_weights), label
        pairs = product(sorted(options.lm_weights), sorted(options.penalties))
        self.grid = [Weights(*pair) for pair in pairs]
        self.runs: list[list[Edits]] = []  # by run, and then by setting
        self.speakers: list[str] = []

    def add(self, held_out: TrainingData, edits: list[Edits]) -> None:
        """Add one cross-validation run, given the edits of each setting."""
        self.runs.append(edits)
        self.speakers += held_out.dataset.speakers[1]

    def write_best(self, out: Path, rate_key: str, count_key: str) -> tuple[int, float]:
        """Write weights.json. Return the best setting's index, and its error rate in percent."""
        counts = np.sum([[edits.counts.sum(axis=0) for edits in run] for run in self.runs], axis=0)
        rates = error_rate(counts)
        for weights, rate in zip(self.grid, rates, strict=True):
            console.log(f"{self._label}{weights}: {rate:.2f}% errors")
        best = cautious_minimum(counts[:, 1:].sum(axis=1).reshape(self._rows, -1))
        facts = {rate_key: float(rates[best]), count_key: int(counts[best, 0])}
        out.mkdir(exist_ok=True)
        write_json(
            out / WEIGHTS, self.grid[best]._asdict() | facts | {"speakers": sorted(self.speakers)}
        )
        return best, float(rates[best])


def cautious_minimum(errors: np.ndarray) -> int:
    """Return the flat index nearest the grid's middle whose errors are not clearly too many.

    Each count is averaged with its neighbours'. A few lucky words must not lead to an extreme
    setting, which would fail on other speech, so half a standard error counts as a tie.
    """
    table = np.pad(errors, 1, mode="edge").astype(float)
    table = (table[:-2] + 2 * table[1:-1] + table[2:]) / 4
    table = (table[:, :-2] + 2 * table[:, 1:-1] + table[:, 2:]) / 4
    rows, columns = np.indices(table.shape)
    distance = np.hypot(rows - (len(table) - 1) / 2, columns - (table.shape[1] - 1) / 2)
    distance[table > table.min() + np.sqrt(table.min()) / 2] = np.inf
    return int(np.lexsort((table.ravel(), distance.ravel()))[0])


def tune_for_words(
    model: AcousticModel,
    data: TrainingData,
    options: TuningOptions,
    passes: Passes,
    out: Path,
    dev: TrainingData | None = None,
) -> None:
    """Write the best weights for the grammar of the data's lang directory into ``out``."""
    search = GridSearch(options)
    runs = [(model, data, dev)] if dev else cross_validation_runs(model, data, options)
    for run_model, training, held_out in runs:
        hyps = decode_words(run_model, training, held_out, search.grid, passes)
        utterances = held_out.dataset.utterances
        search.add(held_out, [edits_of(utterances, hyp, data.lang.silent_words) for hyp in hyps])
    best, rate = search.write_best(out, "held_out_wer", "held_out_words")
    weight, penalty = search.grid[best]
    tested = dev.dataset.directory if dev else "held-out speakers"
    console.say(f"  weight {weight:g} and penalty {penalty:g} give {rate:.1f}% errors on {tested}")


def tune_for_phones(
    model: AcousticModel,
    data: TrainingData,
    phone_data: Path,
    options: PhoneTuningOptions,
    passes: Passes,
    out: Path,
) -> None:
    """Write the best weights and their confusions into ``out``, and a phone loop's into its loop/.

    ``phone_data`` has the transcripts as phones. Speed-perturbed copies are never tested.
    """
    phones = read_phone_text(phone_data, data.lang.topology.phones)
    refuse([u.id for u in data.dataset.utterances if u.id not in phones], "these have no phones:")
    ngram = GridSearch(options, f"order {options.order}, ")
    loop = GridSearch(
        replace(options, lm_weights=options.loop_weights, penalties=(0,)), "order 0, "
    )
    for run_model, training, held_out in cross_validation_runs(model, data, options):
        unperturbed = np.array([SPEED not in u.conditions for u in held_out.dataset.utterances])
        tested = held_out.subset(unperturbed) if unperturbed.any() else held_out
        text, refs = (
            [phones[u.id] for u in part.dataset.utterances] for part in (training, tested)
        )
        for search, order in ((ngram, options.order), (loop, 0)):
            graph = phone_decoding_graph(data.lang, text, order, run_model.topology, run_model.tree)
            decoder = Decoder.prepared(
                run_model, graph, tested.dataset, passes, PHONE_ADAPTATION_WEIGHTS
            )
            search.add(tested, [Edits.between(refs, hyp) for hyp in decoder.sweep(search.grid)])
    for search, folder, name in ((ngram, out, "with"), (loop, out / "loop", "without")):
        best, rate = search.write_best(folder, "held_out_per", "held_out_phones")
        confusions = sum((confusions_of(run[best]) for run in search.runs), Counter())
        write_confusions(folder / CONFUSIONS, confusions)
        console.say(f"  {rate:.1f}% phone errors on held-out speakers {name} the n-gram model")
