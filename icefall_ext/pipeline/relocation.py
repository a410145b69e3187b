"""Mend a work directory that was moved or copied.

Kaldi and lhotse need absolute paths in their indexes and manifests. Those that point into the
work directory are rewritten, and the step records with them, so that nothing becomes stale.
"""

import gzip
import json
import os
import re
from pathlib import Path

from icefall_ext.pipeline.files import replace_bytes
from icefall_ext.pipeline.fingerprints import RECORDS, content_digest


def compress(content: bytes) -> bytes:
    """gzip without a time stamp, so that equal content has one digest."""
    return gzip.compress(content, compresslevel=1, mtime=0)


def _spellings(directory: Path) -> list[bytes]:
    """The start of a path as it stands in plain text, in single quotes, and either in JSON."""
    plain = [f"{directory}/", f"{directory}/".replace("'", "'\\''")]
    escaped = [json.dumps(text, ensure_ascii=False)[1:-1] for text in plain]
    return [os.fsencode(text) for text in plain + escaped]


def relocate(old: Path, new: Path) -> None:
    swaps = dict(reversed(list(zip(_spellings(old), _spellings(new), strict=True))))
    pattern = re.compile(rb"(?<![^\s\"'\0])(?:%b)" % b"|".join(map(re.escape, swaps)))
    files = [path for name in ("data", "exp") for path in (new / name).rglob("*")]
    digests = {}
    for path in files:
        if path.name.endswith((".jsonl.gz", ".scp", ".watched")):
            zipped = path.suffix == ".gz"
            content = gzip.decompress(path.read_bytes()) if zipped else path.read_bytes()
            content, changes = pattern.subn(lambda match: swaps[match[0]], content)
            if changes:
                before = content_digest(path)
                replace_bytes(path, compress(content) if zipped else content)
                digests[before.encode()] = content_digest(path).encode()
    for path in files:
        if path.parent.name == RECORDS and path.suffix == ".json":
            record = re.sub(rb"[0-9a-f]{32}", lambda m: digests.get(m[0], m[0]), path.read_bytes())
            replace_bytes(path, record)
