"""Where each token of the Consonant Challenge lies in its 1.2 s of noise.

The variables of the MATLAB files are not documented, so they are recognised by their shape and
checked against the segmentations and the speech channel, where those exist.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from icefall_ext.corpora.consonant_challenge.layout import LATEST_ONSET, NOISE_SECONDS
from icefall_ext.data.loading import load_samples
from icefall_ext.data.phone_labels import Segment, Span, speech_span
from icefall_ext.data.tokens import Token
from icefall_ext.pipeline.errors import UserError

SPEECH_CHANNEL = "1"
AGREEMENT = (-0.03, 0.15)  # seconds from a token's onset to the start of its labelled speech
LEAST_AGREEING = 0.7  # onsets in a wrong order agree about a third of the time


Offsets = list[float]  # a token's onset in its noise, and perhaps its end, in seconds


def _stem(path: str) -> str:
    return re.split(r"[\\/]", path.strip())[-1].partition(".")[0].lower()


def _columns(value: Any) -> Iterator[np.ndarray]:
    """Yield the vectors in a MATLAB matrix, cell array, struct or array of structs."""
    if isinstance(value, dict):
        for name, member in value.items():
            if not name.startswith("__"):
                yield from _columns(member)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _columns({name: np.array([row[name] for row in value]) for name in value[0]})
    elif isinstance(value, np.ndarray) and value.ndim == 2:
        for column in value.T if value.shape[0] >= value.shape[1] else value:
            yield from _columns(column)
    elif isinstance(value, np.ndarray) and value.ndim == 1 and len(value):
        if all(isinstance(cell, str) for cell in value):
            yield value.astype(str)
        elif all(isinstance(cell, int | float | np.number) for cell in value):
            yield value.astype(float)


def read_matlab(path: Path, stems: Sequence[str], rate: int) -> tuple[list[Offsets | None], bool]:
    """Return the offsets of the files with these stems, and whether the rows had names.

    Rows without names are taken in the order of the stems, with numbers in them sorted by value.
    """
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        columns = list(_columns(loadmat(path, simplify_cells=True)))
    except (MatReadError, NotImplementedError, OSError, ValueError, TypeError, IndexError):
        raise UserError(f"{path} is not a MATLAB file of version 7.2 or earlier") from None
    texts = [[_stem(cell) for cell in column] for column in columns if column.dtype.kind == "U"]
    names = next((column for column in texts if set(column) & set(stems)), None)
    order = names or sorted(stems, key=lambda s: re.sub(r"\d+", lambda m: m[0].zfill(9), s))
    times = [c for c in columns if c.dtype.kind == "f" and len(c) == len(order)]
    times = sorted((c for c in times if not np.array_equal(c, np.arange(len(c)) + 1)), key=np.mean)
    if len(times) in (1, 2) and (times[0] >= 0).all() and (np.diff(times, axis=0) > 0).all():
        for per_second in (1, 1000, rate):
            if (times[-1] <= 1.1 * NOISE_SECONDS * per_second).all():
                rows = (np.column_stack(times) / per_second).tolist()
                found = dict(zip(order, rows, strict=True))
                return [found.get(stem) for stem in stems], names is not None
    raise UserError(f"{path} does not hold onsets, or onsets and ends, for {len(order)} tokens")


def _speech_channel_span(token: Token) -> Span | None:
    if token.recording.num_channels != 2:
        return None
    samples = load_samples(token.utterance, SPEECH_CHANNEL)
    sounding = np.flatnonzero(samples)
    if not len(sounding) or len(sounding) == len(samples):
        return None
    return int(sounding[0]) / token.recording.rate, int(sounding[-1] + 1) / token.recording.rate


def place_in_noise(tokens: Sequence[Token], matlab: Sequence[Path]) -> list[str]:
    """Locate the speech in the tokens of a noisy set, and return notes on doubtful offsets.

    The token's own span is preferred, then the MATLAB file's, the labels' and the speech channel's.
    """
    labelled = [speech_span(token.phones) for token in tokens]
    starts = [span[0] for span in labelled if span]
    # Onsets reach 0.4 s, so labels that all begin early count from the onset and not the file.
    from_onset = len(starts) >= 8 and max(starts) < LATEST_ONSET / 2
    channel = [_speech_channel_span(token) for token in tokens]
    known = channel if from_onset else [a or b for a, b in zip(labelled, channel, strict=True)]
    offsets, notes = _trusted_offsets(tokens, known, matlab)
    for token, offset, sounding in zip(tokens, offsets, channel, strict=True):
        segments = token.phones
        if from_onset:
            onsets = [span[0] for span in (offset, sounding, token.speech) if span]
            segments = [Segment(a + t, b + t, p) for t in onsets[:1] for a, b, p in segments]
        given = (offset[0], offset[1]) if offset and len(offset) == 2 else None
        token.place(token.speech or given or speech_span(segments) or sounding, segments)
    return notes


def _trusted_offsets(
    tokens: Sequence[Token], known: Sequence[Span | None], matlab: Sequence[Path]
) -> tuple[list[Offsets | None], list[str]]:
    stems = [_stem(token.recording.source) for token in tokens]
    notes = []
    for path in matlab:
        try:
            offsets, named = read_matlab(path, stems, tokens[0].recording.rate)
        except UserError as error:
            notes.append(f"{error}, and is not used.")
            continue
        lags = np.array([s[0] - o[0] for s, o in zip(known, offsets, strict=True) if s and o])
        if len(lags) and np.mean((AGREEMENT[0] <= lags) & (lags <= AGREEMENT[1])) < LEAST_AGREEING:
            notes.append(f"{path} disagrees with where the speech lies, and is not used.")
        elif named or len(lags):
            return offsets, []
        else:
            return offsets, [f"{path} names no files. Its rows are taken in the order of theirs."]
    return [None] * len(tokens), notes
