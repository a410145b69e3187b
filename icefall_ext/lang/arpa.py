"""ARPA n-gram files, checked here because kaldilm ends the process on a malformed one."""

import gzip
import math
import re
import zlib
from collections import defaultdict
from pathlib import Path

from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.files import composed, decode_text, parse_number

Ngrams = dict[tuple[str, ...], tuple[float, float]]  # log10 probability and back-off


def read_arpa(path: Path) -> dict[int, Ngrams]:
    """The n-grams by order."""
    content = path.read_bytes()
    try:
        content = gzip.decompress(content) if path.suffix == ".gz" else content
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UserError(f"{path} is not a whole gzip file.") from None
    lines = enumerate(map(str.strip, composed(decode_text(content, path)).splitlines()), 1)
    if not any(line == "\\data\\" for _, line in lines):
        raise UserError(f"{path} is not an ARPA model: it has no line \\data\\.")
    ngrams: dict[int, Ngrams] = defaultdict(dict)
    order = 0
    for number, line in lines:
        if line == "\\end\\":
            return ngrams
        if line.startswith("\\") and (section := re.fullmatch(r"\\(\d+)-grams:", line)):
            order = int(section[1])
        elif order and (fields := line.split()):
            if len(fields) - order not in (1, 2):
                raise UserError(f"{path}:{number}: expected a log probability and {order} words.")
            back_off = _log10(fields.pop(), path, number) if len(fields) - order == 2 else 0.0
            ngrams[order][tuple(fields[1:])] = (_log10(fields[0], path, number), back_off)
    raise UserError(f"{path} is truncated: it has no line \\end\\.")


def _log10(text: str, path: Path, line: int) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    return -99.0 if text.lower() == "-inf" else parse_number(text, f"{path}:{line}")


def arpa_lines(ngrams: dict[int, Ngrams], vocabulary: set[str], path: Path | str) -> list[str]:
    """The model in canonical layout, without n-grams of other words."""
    unigrams = {word for (word,) in ngrams[1]}
    if not {"<s>", "</s>"} <= unigrams:
        raise UserError(f"{path} needs the unigrams <s> and </s>.")
    if not unigrams & vocabulary:
        raise UserError(f"{path} has no word of the lexicon. Do the two differ in letter case?")
    known = {"<s>", "</s>", *vocabulary}
    if unknown := sorted(unigrams - known):
        console.warn(f"{path} has words without a pronunciation, left out:{listing(unknown)}")
    sections = []
    for order in range(1, max(ngrams) + 1):
        lowest = order == 1
        sections.append(
            [
                f"{probability}\t{' '.join(words)}" + (f"\t{back_off}" if back_off else "")
                for words, (probability, back_off) in ngrams[order].items()
                if known.issuperset(words) and (lowest or words[:-1] in ngrams[order - 1])
            ]
        )
    lines = ["\\data\\", *(f"ngram {n}={len(rows)}" for n, rows in enumerate(sections, 1))]
    for order, rows in enumerate(sections, 1):
        lines += ["", f"\\{order}-grams:", *rows]
    return [*lines, "", "\\end\\"]
