"""Resumable downloads, and archives that cannot write outside their folder."""

import hashlib
import shutil
import tarfile
import urllib.error
import urllib.request
import zipfile
import zlib
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import IO

from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.errors import UserError

BLOCK = 1 << 20
LARGEST_UNPACKED = 50 << 30  # bytes
RANGE_NOT_SATISFIABLE, PARTIAL_CONTENT = 416, 206


def download(url: str, target: Path, md5: str = "") -> None:
    """A broken transfer leaves ``target.partial``, from which the next call goes on."""
    partial = target.with_name(f"{target.name}.partial")
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            _transfer(url, partial)
        except (urllib.error.URLError, HTTPException, TimeoutError, ConnectionError) as error:
            raise UserError(
                f"could not download {url}: {getattr(error, 'reason', error)}. "
                "Run again to resume, or fetch the corpus yourself and give --corpus."
            ) from None
        partial.replace(target)
    if md5:
        digest = hashlib.md5(usedforsecurity=False)
        with target.open("rb") as stream:
            while block := stream.read(BLOCK):
                digest.update(block)
        if digest.hexdigest() != md5:
            raise UserError(f"{target} has the wrong checksum. Delete it and run again.")


def _transfer(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        response = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as error:
        if have and error.code == RANGE_NOT_SATISFIABLE:
            return
        raise
    with response, partial.open("ab" if response.status == PARTIAL_CONTENT else "wb") as out:
        expected, start = int(response.headers.get("Content-Length", 0)), out.tell()
        for block in progress(
            iter(lambda: response.read(BLOCK), b""), -(-expected // BLOCK), "MiB"
        ):
            out.write(block)
        if out.tell() - start < expected:
            raise ConnectionError("the connection closed early")


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """Plain files only: links and devices are passed over."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    yield info.filename, info.file_size, zipped.open(info)
    else:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                if member.isfile():
                    yield member.name, member.size, tarred.extractfile(member)


def unpack(archive: Path, folder: Path) -> None:
    total = 0
    try:
        for name, size, stream in _members(archive):
            path, total = PurePosixPath(name), total + size
            if path.is_absolute() or ".." in path.parts:
                raise UserError(f"{archive} holds a path outside its folder, {name}. Refused.")
            if total > LARGEST_UNPACKED:
                raise UserError(f"{archive} unpacks to more than {LARGEST_UNPACKED >> 30} GiB.")
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            assert stream is not None
            with stream, (folder / path).open("wb") as out:
                shutil.copyfileobj(stream, out)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error):
        raise UserError(f"{archive} is damaged. Delete it and run again.") from None
    except RuntimeError as error:  # a password, or a method such as Windows' Deflate64
        raise UserError(f"{archive}: {error}. Unpack it into a folder of its name.") from None
