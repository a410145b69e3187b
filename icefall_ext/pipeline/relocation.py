"""Mend a work directory that was moved or copied.

Kaldi and lhotse need absolute paths in their indexes and manifests. Those that point into the
work directory are rewritten, and the step records with them, so that nothing becomes stale.
"""

import gzip
import io
import json
import os
import re
from pathlib import Path

from icefall_ext.pipeline.files import replace_bytes
from icefall_ext.pipeline.fingerprints import RECORDS, content_digest


def _spelled(directory: Path, quoted: bool, in_json: bool) -> bytes:
    """Return the start of a path, as it stands in the shell's single quotes or a JSON string."""
    text = f"{directory}/".replace("'", "'\\''") if quoted else f"{directory}/"
    return os.fsencode(json.dumps(text, ensure_ascii=False)[1:-1] if in_json else text)


def _moved(content: bytes, old: Path, new: Path, in_json: bool) -> bytes:
    for quoted, before in ((True, rb"(?<=')"), (False, rb"(?<![^\s\"\0])")):
        pattern = before + re.escape(_spelled(old, quoted, in_json))
        content = re.sub(pattern, _spelled(new, quoted, in_json).replace(b"\\", b"\\\\"), content)
    return content


def _zipped(content: bytes) -> bytes:
    """Compress as manifests are written. ``gzip.compress`` differs in a byte of the header."""
    file = io.BytesIO()
    with gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        stream.write(content)
    return file.getvalue()


def relocate(old: Path, new: Path) -> None:
    files = [path for name in ("data", "exp") for path in (new / name).rglob("*")]
    digests = {}
    for path in files:
        if path.name.endswith((".jsonl.gz", ".scp", ".origins", ".watched")):
            zipped = path.suffix == ".gz"
            content = gzip.decompress(path.read_bytes()) if zipped else path.read_bytes()
            in_json = zipped or path.suffix == ".origins"
            if (moved := _moved(content, old, new, in_json)) != content:
                before = content_digest(path)
                replace_bytes(path, _zipped(moved) if zipped else moved)
                digests[before.encode()] = content_digest(path).encode()
    for path in files:
        if path.parent.name == RECORDS and path.suffix == ".json":
            record = re.sub(rb"[0-9a-f]{32}", lambda m: digests.get(m[0], m[0]), path.read_bytes())
            replace_bytes(path, _moved(record, old, new, in_json=True))
