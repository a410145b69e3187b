"""Read and write the entries of manifests, in JSON lines, JSON or YAML, gzipped or not."""

import codecs
import gzip
import re
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import orjson

from icefall_ext.pipeline.errors import UserError

Entry = dict[str, Any]
T = TypeVar("T")
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, EOFError, struct.error, zlib.error)
SUFFIX = re.compile(r"\.(jsonl|json|ya?ml)(\.gz)?$")


def entries(path: Path) -> Iterator[tuple[str, Entry]]:
    """Yield each entry with its place, which is its line or else its number in the list."""
    where = str(path)
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            if re.search(r"\.ya?ml", "".join(path.suffixes[-2:])):
                listed = _yaml(stream.read(), path)
            elif stream.peek(64).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
                listed = orjson.loads(stream.read().removeprefix(codecs.BOM_UTF8))
            else:
                listed = []
                for number, line in enumerate(stream, 1):
                    if line := line.removeprefix(codecs.BOM_UTF8).strip():
                        yield (where := f"{path}:{number}"), orjson.loads(line)
            yield from ((f"{path}: entry {n}", entry) for n, entry in enumerate(listed, 1))
    except (*DAMAGE, gzip.BadGzipFile) as error:
        raise _not_a_manifest(where, error) from None


def first_entry(path: Path) -> Entry:
    """Return the entry that tells what a file holds. It is empty if the file is no manifest."""
    with suppress(UserError):
        for _, entry in entries(path):
            return entry if isinstance(entry, dict) else {}
    return {}


def _yaml(content: bytes, path: Path) -> list[Entry]:
    from icefall_ext.pipeline.extras import require_extra

    if not content.lstrip().startswith((b"- ", b"[")):  # Other YAML must not ask for the parser.
        raise ValueError("a manifest is a list")
    require_extra("lhotse", f"reading {path}", "yaml")
    import yaml

    try:
        return list(yaml.safe_load(content))
    except yaml.YAMLError as error:
        raise ValueError(error) from None


def _not_a_manifest(where: str, error: Exception) -> UserError:
    return UserError(f"{where}: not the manifest expected ({error!r}).")


def converted(
    placed: Iterable[tuple[str, Entry]], convert: Callable[[Entry, str], Iterable[T]]
) -> list[T]:
    """Return all that ``convert(entry, place)`` yields, and name the place of a damaged entry."""
    found: list[T] = []
    for where, entry in placed:
        try:
            found += convert(entry, where)
        except DAMAGE as error:
            raise _not_a_manifest(where, error) from None
    return found


def write_manifest(path: Path, listed: Iterable[Entry]) -> None:
    """Write gzipped JSON lines. Equal entries give equal bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        for entry in listed:
            stream.write(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
