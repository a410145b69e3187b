"""Downloads with checksums, and archives that cannot write outside their folder."""

import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from icefall_ext import __version__
from icefall_ext.pipeline.errors import UserError

LARGEST_UNPACKED = 50 << 30  # bytes
MD5_DIGITS = 32
USER_AGENT = f"icefall-ext/{__version__}"  # Zenodo refuses the libraries' own.


def download(url: str, target: Path, checksum: str = "") -> Path:
    """Fetch a file unless it is there already, and return its absolute path.

    ``checksum`` is an MD5 or SHA-256 sum in hexadecimal, or empty if none is known.
    """
    import pooch

    pooch.get_logger().setLevel("WARNING")
    known_hash = f"md5:{checksum}" if len(checksum) == MD5_DIGITS else checksum or None
    downloader = pooch.HTTPDownloader(
        sys.stderr.isatty(), chunk_size=1 << 16, headers={"User-Agent": USER_AGENT}, timeout=60
    )
    remedy = "Run again, or fetch the corpus yourself and give --corpus."
    try:
        found = pooch.retrieve(url, known_hash, target.name, target.parent, downloader=downloader)
    except OSError as error:  # The errors of requests are of this kind too.
        raise UserError(f"could not download {url}: {error}. {remedy}") from None
    except ValueError:
        raise UserError(f"{url} has the wrong checksum, not {checksum}. {remedy}") from None
    return Path(found)


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """Yield the name, size and stream of each plain file. Links and devices are skipped."""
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
    """Unpack a zip or tar file into a folder. A path that leads outside it is an error."""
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
