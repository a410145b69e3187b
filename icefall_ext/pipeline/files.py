"""Text and JSON files, read and written one way everywhere."""

import json
import math
import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from icefall_ext.pipeline.errors import UserError, refuse

END_OF_WORDS = "\x1e"


def decode_text(content: bytes, origin: Path) -> str:
    """Decode UTF-8, with or without a byte order mark."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UserError(f"{origin}:{line}: not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise UserError(f"{origin}: not UTF-8 text. Save the file as UTF-8.")
    return text


def to_nfc(text: str) -> str:
    """Return text in Unicode's form NFC, so that words that look equal are equal."""
    return unicodedata.normalize("NFC", text)


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the stripped lines that are not blank, with their numbers from 1."""
    text = decode_text(path.read_bytes(), path)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return ((n, line) for n, line in enumerate(map(str.strip, lines), 1) if line)


def numbered_fields(path: Path, comments: bool = False) -> Iterator[tuple[str, list[str]]]:
    """Yield ``file:line`` and each line's symbols. With ``comments``, a # field ends the line."""
    for number, line in numbered_lines(path):
        fields = to_nfc(line).split()
        if comments:
            fields = fields[: next((i for i, f in enumerate(fields) if f[0] == "#"), None)]
        if fields:
            yield f"{path}:{number}", fields


def parse_number(text: str, where: str) -> float:
    try:
        value = float(text) if "_" not in text else math.nan  # Python reads 1_0 as 10
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(f"{where}: expected a number such as 0.5, found '{text}'.")
    return value


def parse_count(text: str, where: str, least: int = 0, most: int = 2**31 - 1) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 11 and least <= int(text) <= most):
        raise UserError(f"{where}: expected a whole number from {least} to {most}, found '{text}'.")
    return int(text)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def append_words(path: Path, words: list[str]) -> None:
    """Add a line of any words to a file, in a form that the shell's printf can write too."""
    with path.open("ab") as stream:
        stream.write(os.fsencode("".join(f"{word}\0" for word in [*words, END_OF_WORDS])))


def lines_of_words(words: Iterable[str]) -> list[list[str]]:
    """Split words into the lines that ``END_OF_WORDS`` ends."""
    lines: list[list[str]] = [[]]
    for word in words:
        if word == END_OF_WORDS:
            lines.append([])
        else:
            lines[-1].append(word)
    return lines[:-1]


def replace_bytes(path: Path, content: bytes) -> None:
    """Write a file so that readers see the old content or the new, even if the process dies."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def prefetch(paths: Iterable[str]) -> None:
    """Have the system fetch the starts of many files at once. One by one, a disk mostly waits."""
    for path in paths if hasattr(os, "posix_fadvise") else ():
        with suppress(OSError, ValueError):  # Reading the file will say what is wrong with it.
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                os.posix_fadvise(descriptor, 0, 1 << 18, os.POSIX_FADV_WILLNEED)
            finally:
                os.close(descriptor)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged ({error}). Run the step that wrote it again.") from None


def write_json(path: Path, value: Any) -> None:
    replace_bytes(path, json.dumps(value, indent=1, ensure_ascii=False).encode() + b"\n")


def read_versioned(path: Path, kind: str, version: int, remedy: str) -> dict[str, Any]:
    """Read the JSON file that describes a stored directory, if this release knows its format."""
    if not path.is_file():
        raise UserError(f"{path.parent} holds no {kind}: {path.name} is missing. {remedy}")
    description: dict[str, Any] = read_json(path)
    if description.get("format_version") != version:
        raise UserError(
            f"{path} has format version {description.get('format_version')}, and this release "
            f"reads version {version}. Upgrade icefall-ext."
        )
    return description


def existing(paths: list[Path]) -> list[Path]:
    """Return each of the files once, and refuse those that do not exist."""
    refuse([str(path) for path in paths if not path.is_file()], "these files do not exist:")
    return list({path.resolve(): path for path in paths}.values())
