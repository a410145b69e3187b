"""Alignments as words and phones with times: CTM and Praat's TextGrid."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.data.ctm import read_marks
from icefall_ext.data.kaldi_dir import write_table
from icefall_ext.data.utterance import file_name
from icefall_ext.features.dataset import Dataset
from icefall_ext.lang.topology import Topology
from icefall_ext.models.alignment import Alignments
from icefall_ext.pipeline.files import write_lines


class Mark(NamedTuple):
    start: float  # seconds from the start of the utterance
    end: float
    label: str


def _time_marks(
    segments: np.ndarray, topology: Topology, words: Sequence[str], frame_shift: float
) -> tuple[list[Mark], list[Mark]]:
    """One utterance's words and phones. A word ends with its last phone that is not silence."""
    spoken: list[Mark] = []
    phones: list[Mark] = []
    elapsed = 0
    for frames, phone, _, word in segments.tolist():
        start, end = (round(t * frame_shift, 6) for t in (elapsed, elapsed + frames))
        elapsed += frames
        if word:
            spoken.append(Mark(start, end, words[word]))
        elif spoken and not topology.is_silence[phone]:
            spoken[-1] = spoken[-1]._replace(end=end)
        if frames:
            phones.append(Mark(start, end, topology.phones[phone]))
    return [mark for mark in spoken if mark.end > mark.start], phones


def _ctm_lines(utterance: str, marks: Sequence[Mark]) -> Iterator[str]:
    return (f"{utterance} 1 {start:.3f} {end - start:.3f} {label}" for start, end, label in marks)


def _write_textgrid(path: Path, words: Sequence[Mark], phones: Sequence[Mark]) -> None:
    from praatio import textgrid

    grid = textgrid.Textgrid()
    for name, marks in (("words", words), ("phones", phones)):
        grid.addTier(textgrid.IntervalTier(name, marks, 0, phones[-1].end))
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
        utterance.id: _time_marks(segments, topology, words, dataset.kind.frame_shift)
        for utterance, segments in zip(dataset.utterances, alignments.segments, strict=True)
        if segments[:, 0].any()
    }
    for tier, file in enumerate(("ctm", "phones.ctm")):
        lines = (line for name in sorted(marks) for line in _ctm_lines(name, marks[name][tier]))
        write_lines(out / file, lines)
    if textgrids:
        (out / "textgrids").mkdir()
        for name, tiers in marks.items():
            _write_textgrid(out / "textgrids" / f"{file_name(name)}.TextGrid", *tiers)


def prefer_labels(aligned: Path, given: Path) -> None:
    """Put the given phones in place of the aligned ones, and say in origins.txt whose are whose."""
    lines: dict[str, list[str]] = defaultdict(list)
    origins: dict[str, str] = {}
    for path, origin in ((given, "corpus"), (aligned, "model-labelled")):
        for mark in read_marks(path):
            if origins.setdefault(name := mark.line.split()[0], origin) == origin:
                lines[name].append(mark.line)
    write_lines(aligned, (line for name in sorted(lines) for line in lines[name]))
    write_table(aligned.with_name("origins.txt"), origins)
