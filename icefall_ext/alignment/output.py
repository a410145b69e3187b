"""Write alignments as TextGrids, CTM files, tables of scores, and a data directory."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from icefall_ext.alignment.folder import Pair
from icefall_ext.alignment.options import DOUBTS, SCORES
from icefall_ext.alignment.results import NOT_SAID, NOT_TRANSCRIBED, Alignment
from icefall_ext.alignment.segments import segments_of
from icefall_ext.data.ctm import write_ctm
from icefall_ext.data.kaldi_dir import write_kaldi_dir
from icefall_ext.data.loading import probe
from icefall_ext.data.phone_labels import Segment
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.decoding.time_marks import write_textgrid
from icefall_ext.pipeline.sheets import write_sheet


def write_scores(alignments: Mapping[str, Alignment], key: str, out: Path) -> None:
    """Write each transcript's score, and the doubtful places. The worst come first."""
    ranked = sorted(alignments.items(), key=lambda item: (not item[1].doubtful, item[1].score))
    rows = ([name, one.score, str(one.doubtful).lower()] for name, one in ranked)
    write_sheet(out / SCORES, [key, "score", "doubtful"], rows)
    places = ([name, one.score, *doubt] for name, one in ranked for doubt in one.doubts)
    write_sheet(out / DOUBTS, [key, "score", "start", "end", "problem", "words"], places)


def write_alignments(pairs: Sequence[Pair], alignments: Sequence[Alignment], out: Path) -> None:
    both = list(zip(pairs, alignments, strict=True))
    write_scores({pair.name: one for pair, one in both}, "file", out)
    write_ctm(out / "ctm", ((pair.id, one.word_marks) for pair, one in both))
    write_ctm(out / "phones.ctm", ((pair.id, one.phones) for pair, one in both))
    rows = (
        [pair.name, word, start, end, "" if math.isnan(score) else score, doubt]
        for pair, one in both
        for word, start, end, score, doubt, _ in one.words
    )
    write_sheet(out / "words.tsv", ["file", "word", "start", "end", "score", "doubt"], rows)
    for pair, one in both:
        (path := out / f"{pair.name}.TextGrid").parent.mkdir(parents=True, exist_ok=True)
        _save_textgrid(one, path)


def _save_textgrid(alignment: Alignment, path: Path) -> None:
    """Write the tiers words and phones, and those for doubts if there are any."""
    tiers = {"words": alignment.word_marks, "phones": alignment.phones}
    marks, points = [], {}
    for start, end, problem, words in alignment.doubts:
        if problem == NOT_SAID:
            points[start] = words
        elif problem == NOT_TRANSCRIBED:
            marks.append(Segment(start, end, problem))
    marks += [Segment(word.start, word.end, word.doubt) for word in alignment.said if word.doubt]
    if marks:
        tiers["doubts"] = marks
    write_textgrid(
        path, tiers, alignment.seconds, {NOT_SAID: list(points.items())} if points else {}
    )


def write_segments(
    pairs: Sequence[Pair],
    alignments: Sequence[Alignment],
    channel: str,
    data: Path,
) -> None:
    """Write a Kaldi data directory of the undoubted speech."""
    utterances = []
    for pair, alignment in zip(pairs, alignments, strict=True):
        probe(recording := Recording(pair.id, "file", pair.audio))

        for start, end, words in segments_of(alignment):
            utterance = Utterance(f"{pair.id}-{round(1000 * start):08d}", recording, pair.speaker)
            utterance.text = " ".join(word.normalised for word in words)
            utterance.start, utterance.duration = start, round(end - start, 3)
            if recording.num_channels > 1 and channel.isdecimal():
                utterance.channel = int(channel)
            utterances.append(utterance)
    data.mkdir()
    write_kaldi_dir(data, utterances, segmented=True)
