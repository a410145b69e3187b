"""A step runs only if something changed, and its outputs appear whole or not at all."""

import dataclasses
import fcntl
import json
import os
import shlex
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from icefall_ext import __version__
from icefall_ext.pipeline import code, console
from icefall_ext.pipeline.errors import StaleError, UserError
from icefall_ext.pipeline.files import append_words, replace_bytes, write_json
from icefall_ext.pipeline.fingerprints import (
    FIRST_VERSION,
    LARGE_FILE,
    RECORDS,
    Record,
    content_digest,
    fingerprint,
    input_digest,
    is_audio,
    joint_digest,
    read_record,
    records_of,
    stamp,
    watched_files_changed,
)


@dataclasses.dataclass
class Invocation:
    """How this process was called."""

    command: list[str] = dataclasses.field(default_factory=list)
    force: bool = False
    # Set for the stages before a recipe's --stage: their steps must be up to date, and never run.
    only_checks: bool = False
    # Not so in a recipe's checker, which leaves a step that has work to another process.
    may_work: bool = True
    # The versions whose code, unlike the present one, made products that those checks accepted.
    other_versions: set[str] = dataclasses.field(default_factory=set)
    # Only the command line sets this, so a call from Python never installs anything.
    may_install: bool = False
    # The file in which a recipe's stage lists its calls, and this call's words, until it is added.
    journal: tuple[Path, list[str]] | None = None
    # What a step says when it starts to work.
    notes: list[str] = dataclasses.field(default_factory=list)

    def add_to_journal(self) -> None:
        if self.journal:
            append_words(*self.journal)
        self.journal = None


invocation = Invocation()


class Step:
    """One product (``name``) in an output directory, which may hold other files too.

    ``inputs`` are files, compared by content; an absent one is a value like any other.
    ``options`` is anything JSON can hold, or dataclasses of that. ``yields_to`` names a later step
    in the same directory, which may replace this one's outputs without making it stale. The step
    also depends on the code that is loaded when it ends: the package's, and the user's own.

        step = Step("graph", graph_dir, inputs, options)
        if step.is_due():
            with step.running() as out:
                ...  # write into out
    """

    def __init__(
        self,
        name: str,
        directory: Path,
        inputs: Iterable[Path] = (),
        options: Any = None,
        log_dir: Path | None = None,
        yields_to: str = "",
    ) -> None:
        self.name = name
        self.directory = directory
        self._label = f"{name} in {directory}"
        self._log = (log_dir or directory / "log") / f"{name}.log"
        self._record_path = directory / RECORDS / f"{name}.json"
        self._yields_to = directory / RECORDS / f"{yields_to}.json" if yields_to else None
        self._watch_list = self._record_path.with_suffix(".watched")
        self._inputs = [[str(path), input_digest(path)] for path in inputs]
        self.set_options(options)
        self._staged: dict[str, Path] = {}
        self._watched: list[str] = []
        self._watched_marks: list[str] = []

    def set_options(self, options: Any) -> None:
        """Replace the options, if the work itself has completed them."""
        self._given = options
        self._options = json.loads(json.dumps(options, default=_plain))

    @property
    def identity(self) -> str:
        """A text that is equal for steps with the same inputs, options and package."""
        digests = [digest for _, digest in self._inputs]
        return json.dumps([digests, self._options, code.package_digest()])

    def watch(self, paths: Iterable[str]) -> None:
        """Depend also on files that only the work discovers: audio by its size and time."""
        self._watched = list(dict.fromkeys(paths))
        self._watched_marks = list(map(fingerprint, self._watched))

    def staged(self, name: Path) -> Path:
        """Return where to write an output that may lie elsewhere, even on another disk."""
        target = self.directory / name
        target.parent.mkdir(parents=True, exist_ok=True)
        self._staged[str(name)] = target.with_name(f".{target.name}.partial")
        return self._staged[str(name)]

    def is_due(self) -> bool:
        reason = self._reason_to_run()
        invocation.add_to_journal()
        if invocation.only_checks:
            if reason:
                raise StaleError(f"{self._label} {reason}")
            return False
        if not (reason or invocation.force):
            console.say(f"  {self._label}: up to date")
            return False
        self._require_may_work()
        return True

    def is_current(self) -> bool:
        """Tell whether the step is up to date, without saying so and whatever --force asks."""
        return not self._reason_to_run()

    def _require_may_work(self) -> None:
        if not invocation.may_work:
            raise StaleError(f"{self._label} has to run")

    def discard(self) -> None:
        """Remove outputs that the work of another step has outdated."""
        for name, output in read_record(self._record_path).get("outputs", {}).items():
            if _is_unchanged(self.directory / name, output):
                (self.directory / name).unlink()
        self._record_path.unlink(missing_ok=True)

    def _reason_to_run(self) -> str:
        record = read_record(self._record_path)
        if not record.get("complete"):
            return "is missing"
        version = record.get("version", FIRST_VERSION)
        if record.get("code") != code.code_digest(record.get("modules", "").split("\n")):
            if not invocation.only_checks:
                return "was made by other code"
            invocation.other_versions.add(version)
        # Another release had other defaults, options and kinds of input, which are no user's edit.
        is_foreign = invocation.only_checks and version != __version__
        if record["options"] != self._options and not (
            is_foreign and _allows(record["options"], self._given, is_outermost=True)
        ):
            return "was made with other options or another corpus"
        digests = [digest for _, digest in record["inputs"]]
        if len(digests) != len(self._inputs):
            if not is_foreign:
                return "was made from other inputs"
            digests = [dict(record["inputs"]).get(path, now) for path, now in self._inputs]
        for before, (path, now) in zip(digests, self._inputs, strict=True):
            if before != now:
                return f"is stale, as {path} has changed"
        if watched_files_changed(self._record_path, record):
            return "is stale, as a file that it read has changed"
        later = read_record(self._yields_to).get("outputs", {}) if self._yields_to else {}
        for name, output in record["outputs"].items():
            forms = (output, later.get(name, output))
            if not any(_is_unchanged(self.directory / name, form) for form in forms):
                return f"is stale, as {name} was changed or removed"
        return ""

    @contextmanager
    def running(self) -> Iterator[Path]:
        """Yield an empty folder. Its files move into the output directory if the block succeeds."""
        self._require_may_work()
        started = time.monotonic()
        _require_outside_corpus(self.directory)
        self._record_path.parent.mkdir(parents=True, exist_ok=True)
        staging = self._record_path.with_suffix(".staging")
        with self._record_path.with_suffix(".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"another process is making {self._label}. Wait for it.") from None
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            if self._log.exists() and not _is_our_log(self._log):
                _keep_backup(self._log)
            with console.logging_to(self._log), console.reporting_progress(self._label):
                console.log(
                    f"cd {shlex.quote(str(Path.cwd()))} && {shlex.join(invocation.command)}"
                )
                while invocation.notes:
                    console.say(f"  {invocation.notes.pop(0)}")
                try:
                    yield staging
                    self._publish(staging)
                except Exception as error:
                    console.log(f"failed: {error}")
                    raise
                finally:
                    shutil.rmtree(staging, ignore_errors=True)
                    for path in self._staged.values():
                        path.unlink(missing_ok=True)
                console.say(f"  {self._label}: done in {time.monotonic() - started:.1f} s")

    def _publish(self, staging: Path) -> None:
        files = {str(p.relative_to(staging)): p for p in sorted(staging.rglob("*")) if p.is_file()}
        files |= self._staged
        for folder in {(self.directory / name).parent for name in files}:
            _require_outside_corpus(folder)
        outputs = {n: {"digest": content_digest(p), "stamp": stamp(p)} for n, p in files.items()}
        previous = read_record(self._record_path)
        written = [
            item
            for record in records_of(self.directory)
            for key in ("outputs", "replaces")
            for item in record.get(key, {}).items()
        ]
        ours = {
            name: output for name, output in written if _is_unchanged(self.directory / name, output)
        }
        obsolete = {*previous.get("outputs", ()), *previous.get("replaces", ())} - set(outputs)
        modules, local = code.loaded_code(), code.loaded_local_modules()
        watched = [*self._watched, *local]
        record: Record = {
            "complete": False,
            "version": __version__,
            "modules": "\n".join(modules),
            "code": "" if code.edited_meanwhile(modules) else code.code_digest(modules),
            "options": self._options,
            "inputs": self._inputs,
            "watched": joint_digest([*self._watched_marks, *map(fingerprint, local)]),
            "outputs": outputs,
        }
        replaces = {name: ours[name] for name in [*outputs, *obsolete] if name in ours}
        write_json(self._record_path, {**record, "replaces": replaces})
        for name in obsolete & set(ours):
            (self.directory / name).unlink()
        for name, output in outputs.items():
            target = self.directory / name
            if target.exists() and name not in ours and not _is_unchanged(target, output):
                _keep_backup(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            files[name].replace(target)
        replace_bytes(self._watch_list, os.fsencode("".join(f"{p}\0" for p in watched)))
        write_json(self._record_path, {**record, "complete": True})


def _require_outside_corpus(folder: Path) -> None:
    """A recipe's --corpus may lie in its work directory, but not where a step writes."""
    corpus = os.environ.get("ICEFALL_EXT_CORPUS")
    if corpus and folder.resolve().is_relative_to(Path(corpus).resolve()):
        raise UserError(
            f"the corpus {corpus} is only read, and this step would write inside it, in {folder}. "
            "Choose another --work-dir, or move the corpus."
        )


def _is_our_log(path: Path) -> bool:
    """Return whether a log is empty or starts with the command that a step writes there."""
    with path.open("rb") as stream:
        line = stream.readline(10_000)
    return not line or (line.startswith(b"cd ") and b" && " in line)


def _keep_backup(path: Path) -> None:
    """Move a file that a user wrote or edited out of the way."""
    candidates = (path.parent / ".backup" / f"{path.name}.{n}" for n in count(1))
    backup = next(candidate for candidate in candidates if not candidate.exists())
    backup.parent.mkdir(parents=True, exist_ok=True)
    path.replace(backup)
    console.warn(f"{path} is replaced. Your version is kept as {backup}.")


def _is_unchanged(path: Path, output: dict[str, str]) -> bool:
    if stamp(path) == output["stamp"] and (is_audio(path.name) or path.stat().st_size > LARGE_FILE):
        return True
    return path.is_file() and content_digest(path) == output["digest"]


def _allows(recorded: Any, given: Any, is_outermost: bool = False) -> bool:
    """Tell whether another release's options agree with all that the user has chosen now."""
    if dataclasses.is_dataclass(given):
        values = _plain(given)
        fields = dataclasses.fields(given)
        given = {f.name: values[f.name] for f in fields if values[f.name] != f.default}
    if isinstance(given, dict) and isinstance(recorded, dict):
        return all(_allows(recorded[key], given[key]) for key in given.keys() & recorded.keys())
    if isinstance(given, list | tuple) and isinstance(recorded, list):
        fits = len(given) == len(recorded) or (is_outermost and len(given) > len(recorded))
        return fits and all(map(_allows, recorded, given))
    return bool(recorded == json.loads(json.dumps(given, default=_plain)))


def _plain(value: Any) -> Any:
    """Return an option as JSON can hold it. A path's content counts among the inputs instead."""
    if isinstance(value, Path):
        return "file"
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
