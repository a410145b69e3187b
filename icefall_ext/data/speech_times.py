"""Read and write the conditions ``speech`` and ``onset``, which say where the speech lies."""

import re
from collections.abc import Sequence

from icefall_ext.audio.levels import Span
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import parse_number

_SPAN = re.compile(r"\s*(\d*\.?\d+)\s*-\s*(\d*\.?\d+)\s*")


def parse_spans(text: str, rate: int, size: int) -> list[Span]:
    """Parse the condition ``speech`` of an utterance of ``size`` samples, and join overlaps."""
    matches = [_SPAN.fullmatch(part) for part in text.split(",")]
    given = [(round(float(m[1]) * rate), round(float(m[2]) * rate)) for m in matches if m]
    if len(given) < len(matches) or any(start >= min(end, size) for start, end in given):
        raise UserError(
            f"its condition 'speech' is '{text}'. Expected START-END[,START-END...] in seconds, "
            f"within its {size / rate:.2f} s"
        )
    spans: list[Span] = []
    for start, end in sorted(given):
        if spans and start < spans[-1][1]:
            before = spans.pop()
            start, end = before[0], max(end, before[1])
        spans.append((start, min(end, size)))
    return spans


def copy_number(utterance: Utterance, name: str, default: float) -> float:
    """Return a condition that our copies carry as a number. An original has the default."""
    if "source_id" not in utterance.conditions or name not in utterance.conditions:
        return default
    return parse_number(utterance.conditions[name], f"the condition '{name}' of {utterance.id}")


def format_spans(spans: Sequence[Span], rate: int, onset: int = 0) -> str:
    return ",".join(f"{(onset + a) / rate:.5f}-{(onset + b) / rate:.5f}" for a, b in spans)
