"""This module writes alignments as words and phones with times, in CTM and TextGrid files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from icefall_ext.data.ctm import write_ctm
from icefall_ext.data.phone_labels import Segment
from icefall_ext.data.utterance import file_name
from icefall_ext.features.dataset import Dataset
from icefall_ext.lang.topology import Topology
from icefall_ext.models.alignment import Alignments
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError


def time_marks(
    segments: np.ndarray, topology: Topology, words: Sequence[str], frame_shift: float
) -> tuple[list[Segment], list[Segment]]:
    """Return one utterance's words and phones, in seconds from its start.

    A word ends with its last phone that is not silence.
    """
    spoken: list[Segment] = []
    phones: list[Segment] = []
    elapsed = 0
    for frames, phone, _, word in segments.tolist():
        start, end = (round(t * frame_shift, 6) for t in (elapsed, elapsed + frames))
        elapsed += frames
        if word:
            spoken.append(Segment(start, end, words[word]))
        elif spoken and not topology.is_silence[phone]:
            spoken[-1] = spoken[-1]._replace(end=end)
        if frames:
            phones.append(Segment(start, end, topology.phones[phone]))
    return [mark for mark in spoken if mark.end > mark.start], phones


def as_spelled(marks: list[Segment], words: list[str], spelled: list[str]) -> list[Segment]:
    """Give the aligned words the spelling that they had before their normalisation."""
    if len(marks) == len(spelled):
        return [mark._replace(phone=word) for mark, word in zip(marks, spelled, strict=True)]
    # Words of silence stand between the others, or a word is missing.
    pairs, known = zip(words, spelled, strict=True), set(words)
    names = (mark.phone for mark in marks)
    found = (next((s for w, s in pairs if w == n), n) if n in known else n for n in names)
    return [mark._replace(phone=word) for mark, word in zip(marks, found, strict=True)]


def write_textgrid(
    path: Path,
    tiers: Mapping[str, Sequence[Segment]],
    seconds: float,
    points: Mapping[str, Sequence[tuple[float, str]]],
) -> None:
    """Write Praat's tiers of intervals, and then those of labelled points in time."""
    from praatio import textgrid

    grid = textgrid.Textgrid(0, seconds)
    for name, marks in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, marks, 0, seconds))
    for name, labelled in points.items():
        grid.addTier(textgrid.PointTier(name, labelled, 0, seconds))
    grid.save(str(path), format="long_textgrid", includeBlankSpaces=True)


def write_time_marks(
    alignments: Alignments,
    words: Sequence[str],
    dataset: Dataset,
    topology: Topology,
    textgrids: bool,
    out: Path,
) -> None:
    marks = {
        utterance.id: time_marks(segments, topology, words, dataset.kind.frame_shift)
        for utterance, segments in zip(dataset.utterances, alignments.segments, strict=True)
        if segments[:, 0].any()
    }
    for utterance in dataset.utterances:
        spelled = (utterance.spelling or "").split()
        if len(spelled) == len(utterance.words) and (spoken := marks.get(utterance.id, [[]])[0]):
            spoken[:] = as_spelled(spoken, utterance.words, spelled)
    for tier, file in enumerate(("ctm", "phones.ctm")):
        write_ctm(out / file, ((name, marks[name][tier]) for name in sorted(marks)))
    if textgrids:
        (out / "textgrids").mkdir()
        for name, (spoken, phones) in marks.items():
            path = out / "textgrids" / f"{file_name(name)}.TextGrid"
            write_textgrid(path, {"words": spoken, "phones": phones}, phones[-1].end, {})


def can_tell_times(dataset: Dataset, purpose: str) -> bool:
    """Tell whether frames have times. If not, log why, for a step whose other work needs none."""
    try:
        dataset.kind.require_all_frames(dataset.directory, purpose)
    except UserError as error:
        console.log(str(error))
        return False
    return True


def write_whole_tokens(words: Mapping[str, str], dataset: Dataset, out: Path) -> None:
    """Write a ctm in which each utterance is one word from its start to its end."""
    if can_tell_times(dataset, "write ctm"):
        seconds = (dataset.lengths * dataset.kind.frame_shift).tolist()
        ends = {u.id: end for u, end in zip(dataset.utterances, seconds, strict=True)}
        names = sorted(name for name in words if words[name])
        write_ctm(out / "ctm", ((name, [Segment(0, ends[name], words[name])]) for name in names))
