"""This module trains by embedded Baum-Welch from a flat start, as HERest and HHEd do.

A schedule has a command on each line:

    train N                  N passes
    split N PHONE...         grow each state of these phones to N Gaussians
    grow N PHONE...          double their Gaussians up to --gaussians-per-state, with N passes each
    arc FROM TO P PHONE...   as in a topology
    prune BEAM...|off        from here on, prune as HERest does, with the first beam that works
    boundary WORD            from here on, WORD starts and ends every transcript
    pause WORD               from here on, WORD stands between the words of every transcript
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from icefall_ext.lang.lang_dir import Lang
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.projections import apply_lda
from icefall_ext.models.gmm.starts import flat_start
from icefall_ext.models.options import WordOptions
from icefall_ext.models.trainer import Floors, Trainer, TrainingData
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import parse_count

Schedule = Sequence[tuple[str, list[str]]]  # each line's place and fields
FRAMES_PER_GAUSSIAN = 3
PASSES_AFTER_LDA = 2


def train_words(data: TrainingData, schedule: Schedule, options: WordOptions) -> Trainer:
    steps = _checked_steps(_without_growth(schedule, options.gaussians_per_state), data.lang)
    trainer = flat_start(data, options, Floors(options.variance_floor, 1e-6, occupancy=0.5))
    for number, (where, (command, *values)) in enumerate(
        progress(steps, len(steps), "training"), 1
    ):
        model = trainer.model
        if command == "train":
            trainer.update()
        elif command == "split":
            phones = model.topology.select(values[1:], where)
            states = np.flatnonzero(np.isin(model.topology.phone_of_state, phones))
            sizes = model.tree.pdfs_under(states) * int(values[0])
            if trainer.log_likelihoods:
                sizes = np.minimum(sizes, trainer.pdf_counts // FRAMES_PER_GAUSSIAN).astype(int)
            trainer.split(sizes)
        elif command == "prune":
            beams = () if values == ["off"] else tuple(map(float, values))
            trainer.restructure(replace(trainer.data, herest_beams=beams), model)
        elif command == "arc":
            topology = model.topology.edited([command, *values], where)
            trainer.restructure(trainer.data, replace(model, topology=topology))
        else:
            so_far = replace(trainer.data, transcripts=data.transcripts)
            trainer.restructure(_filled(so_far, steps[:number]), model)
    if options.lda_dim:
        apply_lda(trainer, options.lda_dim, options.lda_context)
        for _ in range(PASSES_AFTER_LDA):
            trainer.update()
    return trainer


def with_fillers(data: TrainingData, model: Model) -> TrainingData:
    """Return the data with the boundary and pause words of the model's schedule, if it has one."""
    if model.history and model.history[0]["method"] == "words":
        return _filled(data, model.history[0]["arguments"][0])
    return data


def _filled(data: TrainingData, schedule: Schedule) -> TrainingData:
    """Return the data with a schedule's last boundary and pause words in its transcripts."""
    last = {command: values for _, (command, *values) in schedule}
    boundary, pause = data.lang.numbered([last.get("boundary", []), last.get("pause", [])])

    def fill(words: tuple[int, ...]) -> tuple[int, ...]:
        inner = [item for word in words for item in (*pause, word)][len(pause) :]
        return (*boundary, *inner, *boundary)

    return replace(data, transcripts=[fill(words) for words in data.transcripts])


def _without_growth(schedule: Schedule, target: int) -> Iterator[tuple[str, list[str]]]:
    for where, (command, *values) in schedule:
        if command == "grow" and values[1:]:
            for power in range(1, (target - 1).bit_length() + 1):
                yield where, ["split", str(min(2**power, target)), *values[1:]]
                yield where, ["train", values[0]]
        else:
            yield where, [command, *values]


def _checked_steps(schedule: Iterable[tuple[str, list[str]]], lang: Lang) -> Schedule:
    """Return the schedule with a line per pass. Any mistake is found before training starts."""
    steps: list[tuple[str, list[str]]] = []
    topology = lang.topology
    for where, fields in schedule:
        command, *values = fields
        repeats = 1
        if command == "train" and len(values) == 1:
            repeats = parse_count(values[0], where, 1, 1000)
        elif command == "split" and len(values) > 1:
            parse_count(values[0], where, 1, 1024)
            topology.select(values[1:], where)
        elif command == "prune" and values:
            for value in values if values != ["off"] else ():
                parse_count(value, where, 1)
        elif command == "arc":
            topology = topology.edited(fields, where)
            topology.validate()
        elif command in ("boundary", "pause") and len(values) == 1:
            if values[0] not in lang.word_ids:
                raise UserError(f"{where}: '{values[0]}' is not in the lexicon.")
        else:
            raise UserError(
                f"{where}: expected 'train N', 'split N PHONE...', 'arc FROM TO P PHONE...', "
                "'grow N PHONE...', 'prune BEAM...', 'boundary WORD' or 'pause WORD'."
            )
        steps += [(where, fields)] * repeats
    if all(fields[0] != "train" for _, fields in steps):
        raise UserError("the schedule has no line 'train N', so nothing would be trained.")
    return steps
