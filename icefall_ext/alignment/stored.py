"""Read stored alignments to show them: those of steps/align_si.sh, and those of ``align``."""

from collections.abc import Sequence
from itertools import groupby, repeat
from pathlib import Path
from typing import NamedTuple

from icefall_ext.alignment.folder import pairs_in
from icefall_ext.data.ctm import read_ctm
from icefall_ext.data.phone_labels import Segment
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.decoding.time_marks import time_marks
from icefall_ext.features.dataset import Dataset
from icefall_ext.models.alignment import Alignments
from icefall_ext.models.structure import read_structure
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import to_nfc


class Shown(NamedTuple):
    utterance: Utterance
    words: list[Segment]
    phones: list[Segment]
    states: list[str]  # for each phone, its states with their frames, if those were stored


def read_shown(data: Path, ali: Path, names: Sequence[str]) -> list[Shown]:
    """Return the alignments of the named utterances or files, or else of all."""
    if (ali / "words.tsv").is_file() and not (ali / "ali.npz").is_file():
        words, phones = read_ctm(ali / "ctm"), read_ctm(ali / "phones.ctm")
        files = [Utterance(p.id, Recording("", "file", p.audio), "") for p in pairs_in(data)[0]]
        wanted = _chosen(files, ["_".join(name.replace("/", " ").split()) for name in names], data)
        return [Shown(files[n], words[files[n].id], phones[files[n].id], []) for n in wanted]
    dataset = Dataset.read(data, Executor())
    dataset.kind.require_all_frames(data, "tell times")
    (alignments, vocabulary), topology = Alignments.read(ali, dataset), read_structure(ali)[0]
    shown = []
    for item in _chosen(dataset.utterances, names, data):
        segments, states, t = alignments.segments[item], [], 0
        for frames, phone, _, _ in segments.tolist():
            own = alignments.states[item][t : (t := t + frames)] - topology.first_state[phone] + 1
            if frames:
                states.append(" ".join(f"{k}x{len(list(run))}" for k, run in groupby(own.tolist())))
        marks = time_marks(segments, topology, vocabulary, dataset.kind.frame_shift)
        shown.append(Shown(dataset.utterances[item], *marks, states))
    return shown


def _chosen(utterances: Sequence[Utterance], names: Sequence[str], data: Path) -> list[int]:
    places = {to_nfc(utterance.id): place for place, utterance in enumerate(utterances)}
    refuse([name for name in names if to_nfc(name) not in places], f"{data} lacks these:")
    return [places[to_nfc(name)] for name in names or sorted(places)]


def as_lines(shown: Shown, start: float, end: float) -> list[str]:
    """Return a line for each phone between two times: its times, any word it begins, and states."""
    words = {word.start: word.phone for word in shown.words}
    width = max(map(len, words.values()), default=0)
    longest = max((len(phone.phone) for phone in shown.phones), default=0)
    lines = [shown.utterance.id + ("" if shown.phones else ": not aligned")]
    for (first, last, phone), states in zip(shown.phones, shown.states or repeat(""), strict=False):
        if last > start and first < end:
            word = words.get(first, "")
            lines.append(f"{first:9.2f}{last:9.2f}  {word:<{width}}  {phone:<{longest}}  {states}")
    return [line.rstrip() for line in lines]
