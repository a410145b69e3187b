"""Read and check ARPA n-gram files, because kaldilm ends the process on a malformed one."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import dropwhile, takewhile
from pathlib import Path

from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.files import decode_text, parse_number, to_nfc

Sections = Mapping[int, Collection[str]]  # by order, its lines, with one space between fields
DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}


def read_arpa(path: Path, vocabulary: set[str]) -> Sections:
    """Return the n-grams whose words are in the vocabulary. Of a repeated one, the last counts."""
    lines = _lines(path)
    if not any(fields == ["\\data\\"] for _, fields in lines):
        raise UserError(f"{path} is not an ARPA model: it has no line \\data\\.")
    sections: dict[int, dict[str, str]] = defaultdict(dict)
    known, unknown, order = {"<s>", "</s>", *vocabulary}, set(), 0
    for number, fields in lines:
        if fields == ["\\end\\"]:
            break
        if len(fields) == 1 and (section := re.fullmatch(r"\\([1-9][0-9]?)-grams:", fields[0])):
            order = int(section[1])
        elif len(fields) == 1 and fields[0].endswith("-grams:"):
            raise UserError(f"{path}:{number}: expected a heading such as \\2-grams:.")
        elif order and fields:
            if len(fields) - order == 2:
                fields[-1] = _log10(fields[-1], path, number)
            elif len(fields) - order != 1:
                raise UserError(f"{path}:{number}: expected a log probability and {order} words.")
            fields[0] = _log10(fields[0], path, number)
            rows, words = sections[order], fields[1 : order + 1]
            if known.issuperset(words):
                rows[" ".join(words)] = " ".join(fields)
            elif order == 1:
                unknown.update(words)
    else:
        raise UserError(f"{path} is truncated: it has no line \\end\\.")
    if not {"<s>", "</s>"} <= sections[1].keys():
        raise UserError(f"{path} needs the unigrams <s> and </s>.")
    if vocabulary.isdisjoint(sections[1]):
        raise UserError(f"{path} has no word of the lexicon. Do the two differ in letter case?")
    if unknown:
        left_out = listing(sorted(unknown))
        console.warn(f"{path} has words without a pronunciation, left out:{left_out}")
    return {order: rows.values() for order, rows in sections.items()}


def unigrams(path: Path) -> set[str]:
    """Return the words of a model."""
    lines = dropwhile(["\\1-grams:"].__ne__, (fields for _, fields in _lines(path) if fields))
    next(lines, None)
    return {fields[1] for fields in takewhile(lambda fields: len(fields) > 1, lines)}


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    content = path.read_bytes()
    try:
        content = DECOMPRESSORS.get(path.suffix, bytes)(content)
    except (EOFError, OSError, ValueError, zlib.error, lzma.LZMAError):
        kind = {".gz": "gzip", ".bz2": "bzip2"}.get(path.suffix, "xz")
        raise UserError(f"{path} is not a whole {kind} file.") from None
    content = to_nfc(decode_text(content, path)).encode()
    return enumerate(map(str.split, io.TextIOWrapper(io.BytesIO(content), "utf-8")), 1)


def _log10(text: str, path: Path, line: int) -> str:
    """Check a log probability, and return it in a spelling that kaldilm accepts."""
    try:
        if abs(float(text)) < 1e30 and text.isascii() and "_" not in text:
            return text
    except ValueError:
        pass
    if text.lower() == "-inf" or (value := parse_number(text, f"{path}:{line}")) < -99:
        return "-99"
    if value > 99:
        raise UserError(f"{path}:{line}: {text} is not a log probability.")
    return str(value)


def arpa_lines(sections: Sections) -> Iterator[str]:
    """Yield an ARPA file's lines, without back-offs in the highest order, which kaldilm refuses."""
    orders = range(1, max(sections) + 1)
    yield "\\data\\"
    yield from (f"ngram {order}={len(sections.get(order, ()))}" for order in orders)
    for order in orders:
        yield from ("", f"\\{order}-grams:")
        for row in sections.get(order, ()):
            yield row.rpartition(" ")[0] if order == orders[-1] < row.count(" ") else row
    yield from ("", "\\end\\")
