"""The weights of phone recognition, and its confusions, from speakers that were held out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from icefall_ext.data.speeds import SPEED
from icefall_ext.decoding.recognition import Decoder, Weights
from icefall_ext.decoding.tuning import twins, weight_grid
from icefall_ext.decoding.weights import best_weights
from icefall_ext.lang.phone_loop import phone_decoding_graph
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.options import WEIGHTS, FmllrOptions, TuningOptions
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.files import write_json
from icefall_ext.scoring.edits import Edits
from icefall_ext.scoring.options import CONFUSIONS, PhoneTuningOptions
from icefall_ext.scoring.phones import confusions_of, write_confusions


@dataclass
class _Sweep:
    """The settings of one grammar, and what each made of each run's held-out speakers."""

    order: int
    options: TuningOptions
    runs: list[list[Edits]] = field(default_factory=list)

    def write(self, speakers: list[str], out: Path) -> float:
        grid = weight_grid(self.options)
        counts = np.sum([[edits.counts.sum(axis=0) for edits in run] for run in self.runs], axis=0)
        best, rate = best_weights(counts, self.options, f"order {self.order}, ")
        out.mkdir(exist_ok=True)
        facts = {"held_out_per": rate, "held_out_phones": int(counts[best, 0])}
        write_json(out / WEIGHTS, {**grid[best]._asdict(), **facts, "speakers": speakers})
        confusions = sum((confusions_of(run[best]) for run in self.runs), Counter())
        write_confusions(out / CONFUSIONS, confusions)
        return rate


def choose_phone_weights(
    model: AcousticModel,
    data: TrainingData,
    phones: Mapping[str, list[str]],
    options: PhoneTuningOptions,
    out: Path,
) -> tuple[float, float]:
    """For the n-gram model into ``out``, and without one into its ``loop/``. Returns their errors.

    ``phones`` has each utterance's. Copies at other speeds are trained on and never tested.
    """
    refuse([u.id for u in data.dataset.utterances if u.id not in phones], "these have no phones:")
    loop = replace(options, lm_weights=options.loop_weights, penalties=(0,))
    sweeps, speakers = [_Sweep(options.order, options), _Sweep(0, loop)], []
    for twin, rest, held_out in twins(model, data, options):
        tested = held_out.dataset
        natural = [SPEED not in utterance.conditions for utterance in tested.utterances]
        tested = tested.subset(natural) if any(natural) else tested
        speakers += tested.speakers[1]
        known, said = ([phones[u.id] for u in part.utterances] for part in (rest.dataset, tested))
        for sweep in sweeps:
            graph = phone_decoding_graph(data.lang, known, sweep.order, twin.topology, twin.tree)
            decoder = Decoder(twin, graph, tested, data.search)
            if twin.is_speaker_adapted:
                decoder.adapt(Weights(7), FmllrOptions())
            found = decoder.sweep(weight_grid(sweep.options))
            sweep.runs.append([Edits.between(said, one.spelled(graph.words)) for one in found])
    return sweeps[0].write(sorted(speakers), out), sweeps[1].write(sorted(speakers), out / "loop")
