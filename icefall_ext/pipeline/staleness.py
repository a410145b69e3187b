"""Whether a product is outdated, judged by the records of the steps that led to it."""

from functools import cache
from pathlib import Path

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.fingerprints import RECORDS, Record, input_digest, read_record


class Staleness:
    """Follows recorded inputs upstream. Their relative paths count from ``work_dir``."""

    def __init__(self, work_dir: Path) -> None:
        self._work_dir = work_dir
        self._changed = cache(self._find_change)  # Many steps share their inputs.
        self._reasons: dict[tuple[Path, str], str] = {}
        self._records: dict[Path, dict[str, Record]] = {}

    def of(self, directory: Path, step: str = "") -> str:
        """Return why one step's product in a directory, or any there, is stale; else ''."""
        records = self._records_in(self._work_dir / directory)
        names = [name for name in records if step in ("", name)]
        return next(filter(None, (self._reason(self._work_dir / directory, n) for n in names)), "")

    def _records_in(self, directory: Path) -> dict[str, Record]:
        if directory not in self._records:
            paths = sorted((directory / RECORDS).glob("*.json"))
            self._records[directory] = {path.stem: read_record(path) for path in paths}
        return self._records[directory]

    def _reason(self, directory: Path, step: str) -> str:
        if (directory, step) not in self._reasons:
            self._reasons[directory, step] = ""  # A step may read what it writes.
            inputs = self._records_in(directory)[step].get("inputs", [])
            # Where none of them can be found, the step was called from another directory.
            if any((self._work_dir / name).exists() for name, _ in inputs):
                reasons = (self._changed(name, digest) for name, digest in inputs)
                self._reasons[directory, step] = next(filter(None, reasons), "")
        return self._reasons[directory, step]

    def _find_change(self, name: str, digest: str | None) -> str:
        path = self._work_dir / name
        try:
            if input_digest(path) != digest:
                return f"{name} has changed"
        except UserError:
            return f"{name} comes from an interrupted step"
        records = self._records_in(path.parent).items()
        makers = [step for step, record in records if path.name in record.get("outputs", ())]
        return next(filter(None, (self._reason(path.parent, step) for step in makers)), "")
