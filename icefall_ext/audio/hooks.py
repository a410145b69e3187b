"""Apply the user's own Python function or command to samples. This module loads without numpy."""

import os
import shlex
import shutil
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.fingerprints import content_digest, stamp

if TYPE_CHECKING:
    import numpy as np

INPUT, OUTPUT = "{in}", "{out}"
_one_at_a_time = threading.Lock()  # a user's function need not be safe for threads


@dataclass(frozen=True)
class Hook:
    """The words are ``file.py:function`` alone, or those of a command. Paths are absolute."""

    words: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, flag: str, advice: str = "") -> "Hook":
        """Parse the value of ``flag``. ``advice`` ends the message for an unknown program."""
        if function := _as_function(text):
            path = function[0].expanduser()
            if not path.is_file():
                raise UserError(f"{flag}: {path} does not exist.")
            return cls((f"{path.absolute()}:{function[1]}",))
        try:
            program, *rest = map(os.path.expanduser, shlex.split(text))
        except ValueError:
            raise UserError(f"{flag}: cannot split '{text}' into words.") from None
        if not (found := shutil.which(program)):
            raise UserError(
                f"{flag}: '{program}' is neither file.py:function nor a program that can be run."
                f"{advice}"
            )
        if operators := {"|", "<", ">", "&&", ";"}.intersection(rest):
            raise UserError(f"{flag}: '{min(operators)}' needs a shell. Put it in a script.")
        rest = [str(Path(word).absolute()) if _is_file(word) else word for word in rest]
        return cls((str(Path(found).absolute()), *rest))

    def __str__(self) -> str:
        return shlex.join(self.words)

    @property
    def _function(self) -> tuple[Path, str] | None:
        return None if self.words[1:] else _as_function(self.words[0])

    @property
    def name(self) -> str:
        return self._function[1] if self._function else Path(self.files[-1]).stem

    @property
    def files(self) -> list[str]:
        if function := self._function:
            return [str(function[0])]
        return [word for word in self.words if word.startswith("/") and _is_file(word)]

    @property
    def identity(self) -> str:
        """Return the words with a digest in place of each file's path, so that files may move."""
        digests = {path: content_digest(Path(path))[:16] for path in self.files}
        if function := self._function:
            return f"{digests[str(function[0])]}:{function[1]}"
        return shlex.join(digests.get(word, word) for word in self.words)

    def __call__(
        self, samples: "np.ndarray", rate: int, decode: Callable[[bytes], Any]
    ) -> "np.ndarray":
        """Run the hook on samples with full scale at 1, and return its result as finite float32.

        ``decode`` turns the output of a command into an array.
        """
        import numpy as np

        try:
            if function := self._function:
                path, name = function
                with _one_at_a_time:
                    result = _load(path, name, stamp(path))(samples, rate)
                    # Copied under the lock, as the function may use its array again.
                    result = None if result is None else np.array(result, np.float32)
            else:
                result = np.asarray(decode(self._run(samples, rate)), np.float32)
        except UserError:
            raise
        except (Exception, SystemExit) as error:
            raise UserError(f"{self} failed{self._line(error)}: {error!r}") from None
        if result is None:
            raise UserError(f"{self} returned nothing")
        if not np.isfinite(result).all():
            raise UserError(f"{self} gave values that are not finite numbers")
        return result

    def _line(self, error: BaseException) -> str:
        from traceback import extract_tb

        own = [f for f in extract_tb(error.__traceback__) if f.filename in self.files]
        return f" in line {own[-1].lineno}" if own else ""

    def _run(self, samples: "np.ndarray", rate: int) -> bytes:
        import subprocess
        import tempfile

        from icefall_ext.audio.wav import float_wav

        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "in.wav"), Path(folder, "out.wav")
            source.write_bytes(float_wav(samples, rate))
            words = [w.replace(INPUT, str(source)).replace(OUTPUT, str(target)) for w in self.words]
            with source.open("rb") as stream:
                done = subprocess.run(words, stdin=stream, capture_output=True)
            if done.returncode:
                reason = done.stderr.decode(errors="replace").strip()[-200:]
                raise UserError(f"{self} failed with status {done.returncode}: {reason}")
            return target.read_bytes() if OUTPUT in str(self) else done.stdout


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113 (Path raises on a word too long for a name)


def _as_function(text: str) -> tuple[Path, str] | None:
    path, _, name = text.rpartition(":")
    return (Path(path), name) if path.endswith(".py") and name.isidentifier() else None


@lru_cache(maxsize=8)
def _load(path: Path, name: str, version: str) -> Callable[..., Any]:
    """Load a function from source, since cached bytecode can miss an edit made within a second."""
    module = ModuleType(f"icefall_ext_hook_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise UserError(f"{path} has no function '{name}'")
    return function
