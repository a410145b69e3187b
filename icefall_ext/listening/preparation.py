"""The preparation of a listening test, whose audio is fixed once for all listeners."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xxhash

from icefall_ext.audio.wav import float_wav
from icefall_ext.data.data_dir import groups_of
from icefall_ext.data.loading import anchor_paths, attempt_each, probe_all
from icefall_ext.data.selection import balanced
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.closed_sets import ClosedSets
from icefall_ext.listening.layouts import screen_for
from icefall_ext.listening.options import PlaybackOptions, Procedure, ScreenOptions
from icefall_ext.listening.plan import CALIBRATION, Plan, Stimulus, audio_name
from icefall_ext.listening.playback import Playback, Sound
from icefall_ext.listening.provenance import read_marked
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.scoring.trials import closed_set_answers

T = TypeVar("T")


class Block(NamedTuple):
    name: str
    utterances: list[Utterance]


def read_blocks(directories: Sequence[Path], by: Sequence[str]) -> list[Block]:
    """Return a block for each directory, or for each of its values of the conditions ``by``."""
    distinct = len({data.resolve().name for data in directories}) == len(directories)
    blocks = []
    for data in directories:
        name, utterances = data.resolve().name if distinct else str(data), read_marked(data)
        if not by:
            blocks.append(Block(name, utterances))
            continue
        groups, values = groups_of(utterances, by)
        parts = defaultdict(list)
        for group, utterance in zip(groups, utterances, strict=True):
            parts[values[group]].append(utterance)
        blocks += [Block(f"{name}/{value}", parts[value]) for value in sorted(parts, key=_natural)]
    return blocks


def _natural(value: str) -> list[Any]:
    """Return a key that sorts -10 before -5 before 0 before clean, and test2 before test10."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", value)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]


def write_test(
    practice: list[Utterance],
    blocks: Sequence[Block],
    sets: ClosedSets,
    procedure: Procedure,
    screen: ScreenOptions,
    playback: PlaybackOptions,
    out: Path,
    executor: Executor,
) -> Plan:
    if procedure.shuffle_blocks_from > len(blocks):
        raise UserError(f"--shuffle-blocks-from: the last block is number {len(blocks)}.")
    practice = _balanced_practice(practice, sets)
    parts = [practice, *(block.utterances for block in blocks)]
    numbers = [number for number, part in enumerate(parts) for _ in part]
    utterances = [utterance for part in parts for utterance in part]
    presented = _responses(utterances, sets)
    names = [u.conditions["closed_set"] if len(sets) > 1 else next(iter(sets)) for u in utterances]
    shown = screen_for({name: own for name, own in sets.items() if name in set(names)}, screen)
    _warn_of_overlap(practice, utterances[len(practice) :])
    for name, part in (("practice round", practice), ("test", utterances[len(practice) :])):
        _warn_of_missing(name, part, sets)
    digests = _write_audio(utterances, Playback(playback), out, executor)
    stimuli = [
        Stimulus(number, u.id, u.speaker, u.gender, u.conditions, *rest)
        for number, u, *rest in zip(numbers, utterances, names, presented, digests, strict=True)
    ]
    filter_name = playback.headphone_filter and playback.headphone_filter.name
    record = {**asdict(playback), "headphone_filter": filter_name}
    plan = Plan(procedure, shown, [block.name for block in blocks], stimuli, record)
    plan.write(out)
    return plan


def _responses(utterances: Sequence[Utterance], sets: ClosedSets) -> list[str]:
    """Return the correct response to each utterance."""
    return closed_set_answers(utterances, [()] * len(utterances), sets, ())[0]


def _balanced_practice(practice: list[Utterance], sets: ClosedSets) -> list[Utterance]:
    """Leave out tokens until no response has over one more than another, so that no guess pays."""
    responses = _responses(practice, sets)
    counts = Counter(responses).values()
    size = sum(min(count, min(counts) + 1) for count in counts)
    if size < len(practice):
        console.say(f"  practice: {size} of {len(practice)} tokens, balanced over the responses")
    return balanced(practice, responses, size, Counter())


def _warn_of_missing(name: str, utterances: Sequence[Utterance], sets: ClosedSets) -> None:
    used = {u.conditions["closed_set"] for u in utterances} if len(sets) > 1 else set(sets)
    offered = {response for one in used for response in sets[one].values()}
    if utterances and (missing := sorted(offered - set(_responses(utterances, sets)))):
        console.warn(
            f"the {name} never presents {len(missing)} of the {len(offered)} responses: "
            f"{', '.join(missing[:12])}. utils/subset_data_dir.sh takes a balanced part."
        )


def _warn_of_overlap(practice: Sequence[Utterance], test: Sequence[Utterance]) -> None:
    practised, tested = (
        {u.conditions.get("source_id", u.id) for u in part} for part in (practice, test)
    )
    if shared := practised & tested:
        console.warn(f"{len(shared)} tokens of the practice round are also in the test.")


def _write_audio(
    utterances: Sequence[Utterance], playback: Playback, out: Path, executor: Executor
) -> list[str]:
    """Write the calibration signal and the stimuli. Return the digest of each stimulus's file."""

    def each(work: Callable[[Utterance], T], label: str) -> Iterator[T]:
        problems = []
        alone = [[utterance] for utterance in utterances]
        for results, faults in executor.map(partial(attempt_each, work), alone, label):
            problems += faults
            yield from results
        refuse(problems, "these stimuli are unusable:")

    def write(name: str, sound: Sound) -> str:
        peaks.append(float(np.abs(sound[0]).max()))
        content = float_wav(*sound)
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).write_bytes(content)
        return xxhash.xxh3_128_hexdigest(content)

    if not executor.is_local:
        anchor_paths(utterances)
    refuse(probe_all(utterances), "these stimuli are unusable:")
    options, mean_power = playback.options, 0.0
    if options.scaling == "common":
        mean_power = sum(each(playback.power_of, "levels")) / len(utterances)
    peaks: list[float] = []
    write(CALIBRATION, playback.calibration(max(u.audio.rate for u in utterances)))
    sounds = each(partial(playback.stimulus, mean_power=mean_power), "stimuli")
    digests = [write(audio_name(number), sound) for number, sound in enumerate(sounds)]
    if (excess := 20 * math.log10(max(peaks))) > 0:
        remedy = f"--level {math.floor(options.level - excess)}"
        if options.scaling == "none" and max(peaks[1:]) > 1:
            remedy = "--scaling common"
        raise UserError(f"the audio would clip, by up to {excess:.1f} dB. Give {remedy}.")
    return digests
