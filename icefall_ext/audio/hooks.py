"""Apply the user's own Python function or command to samples. This module loads without numpy."""

import os
import shlex
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib import invalidate_caches, machinery
from pathlib import Path
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from icefall_ext.pipeline.code import edit_mark, local_imports
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.fingerprints import content_digest, contents_digest

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")
INPUT, OUTPUT = "{in}", "{out}"
FLOAT, RAW, RAW_LITTLE = "{float}", "{raw}", "{raw-le}"  # further forms of a front end's input
# For each placeholder, the name of a file, and what makes its content from samples and their rate.
Encoders = dict[str, tuple[str, Callable[["np.ndarray", int], bytes]]]
_one_at_a_time = threading.Lock()  # a user's function need not be safe for threads
_added_folders: list[str] = []  # to sys.path, for what the hooks import
_imported: set[str] = set()


class _OpenedFiles:
    """This notes the files that users' functions open, such as an enhancer's weights."""

    def __init__(self) -> None:
        self.is_written: dict[str, bool] = {}
        self._thread: int | None = None
        self._is_installed = False

    @contextmanager
    def recording(self) -> Iterator[None]:
        if not self._is_installed:
            sys.addaudithook(self._note)
            self._is_installed = True
        self._thread = threading.get_ident()
        try:
            yield
        finally:
            self._thread = None

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and self._thread == threading.get_ident():
            name, _, flags = arguments
            if not isinstance(name, int):
                path = str(Path(os.fsdecode(name)).absolute())
                writes = flags & os.O_ACCMODE != os.O_RDONLY
                self.is_written[path] = writes or self.is_written.get(path, False)


_opened = _OpenedFiles()


def files_read_by_hooks() -> list[str]:
    """Return the data files that users' functions have read in this process, and never written."""
    system = ("/proc/", "/sys/", "/dev/", f"{Path(os.__file__).parent}/")
    return [
        path
        for path, is_written in _opened.is_written.items()
        if not (is_written or path.startswith(system) or path.endswith((".py", ".pyc")))
        and "-packages/" not in path
        and _is_file(path)
    ]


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
        rest = [
            f"{prefix}{Path(file).absolute()}" if file else prefix
            for prefix, file in map(_split_off_file, rest)
        ]
        return cls((str(Path(found).absolute()), *rest))

    def __str__(self) -> str:
        return shlex.join(self.words)

    @property
    def _function(self) -> tuple[Path, str] | None:
        return None if self.words[1:] else _as_function(self.words[0])

    @property
    def name(self) -> str:
        if function := self._function:
            return function[1]
        return Path([word for word in self.words if word in self._named_files][-1]).stem

    @property
    def _named_files(self) -> list[str]:
        if function := self._function:
            return [str(function[0])]
        return [file for _, file in map(_split_off_file, self.words) if file.startswith("/")]

    @property
    def _imports(self) -> list[str]:
        return [
            m for file in self._named_files if file.endswith(".py") for m in local_imports(file)
        ]

    @property
    def files(self) -> list[str]:
        """Return the files that the words name, and the local modules that those import."""
        return [*self._named_files, *self._imports]

    @property
    def digests(self) -> dict[str, str]:
        """Describe the hook with a digest in place of each file's path, so that files may move."""
        if function := self._function:
            code = f"{content_digest(function[0])[:16]}:{function[1]}"
        else:
            code = shlex.join(
                prefix + (content_digest(file)[:16] if file.startswith("/") else file)
                for prefix, file in map(_split_off_file, self.words)
            )
        if imports := self._imports:
            return {"code": code, "imported code": contents_digest(imports)[:16]}
        return {"code": code}

    @property
    def identity(self) -> str:
        return " ".join(self.digests.values())

    def __call__(
        self,
        samples: "np.ndarray",
        rate: int,
        decode: Callable[[bytes], Any],
        encoders: Encoders | None = None,
    ) -> "np.ndarray":
        """Run the hook on samples with full scale at 1, and return its result as finite float32.

        ``decode`` turns the output of a command into an array. Without ``encoders``, a command's
        ``{in}`` is a float WAV file.
        """
        import numpy as np

        if self._function:
            result = self.call(lambda found: np.array(found, np.float32), samples, rate)
        else:
            with self._errors_named():
                result = np.asarray(decode(self._run(samples, rate, encoders)), np.float32)
        if not np.isfinite(result).all():
            raise UserError(f"{self} gave values that are not finite numbers")
        return result

    def call(self, copy: Callable[[Any], T], *arguments: Any) -> T:
        """Call the function, and copy its result before another call can reuse its array."""
        assert self._function is not None
        with self._errors_named(), _one_at_a_time, _opened.recording():
            result = _load(*self._function, tuple(map(edit_mark, self.files)))(*arguments)
            if result is None:
                raise UserError(f"{self} returned nothing")
            return copy(result)

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except (Exception, SystemExit) as error:
            raise UserError(f"{self} failed{self._line(error)}: {error!r}") from None

    def _line(self, error: BaseException) -> str:
        from traceback import extract_tb

        own = [f for f in extract_tb(error.__traceback__) if f.filename in self._named_files]
        return f" in line {own[-1].lineno}" if own else ""

    def _run(self, samples: "np.ndarray", rate: int, encoders: Encoders | None) -> bytes:
        import subprocess
        import tempfile

        from icefall_ext.audio.wav import float_wav

        with tempfile.TemporaryDirectory() as folder:
            source, target = Path(folder, "stdin.wav"), Path(folder, "out.wav")
            source.write_bytes(float_wav(samples, rate))
            words = [word.replace(OUTPUT, str(target)) for word in self.words]
            for mark, (name, encode) in (encoders or {INPUT: ("in.wav", float_wav)}).items():
                if mark in str(self):
                    Path(folder, name).write_bytes(encode(samples, rate))
                    words = [word.replace(mark, str(Path(folder, name))) for word in words]
            with source.open("rb") as stream:
                done = subprocess.run(words, stdin=stream, capture_output=True)
            if done.returncode:
                reason = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
                raise UserError(f"{self} failed with status {done.returncode}: {reason}")
            if OUTPUT not in str(self):
                return done.stdout
            if not target.exists():
                raise UserError(f"{self} wrote no file at {OUTPUT}")
            return target.read_bytes()


def as_folder(text: str) -> Path | None:
    """Return the folder that a value of --features or --process names, which may be quoted."""
    words = [text]
    with suppress(ValueError):
        words += shlex.split(text) if len(shlex.split(text)) == 1 else []
    found = filter(os.path.isdir, map(os.path.expanduser, words))
    return next((Path(word).absolute() for word in found), None)


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113 (Path raises on a word too long for a name)


def _split_off_file(word: str) -> tuple[str, str]:
    """Split a word such as FILE or --flag=FILE before the file. Any other word has no file."""
    if _is_file(word):
        return "", word
    flag, equals, value = word.partition("=")
    return (flag + equals, value) if _is_file(value) else (word, "")


def _as_function(text: str) -> tuple[Path, str] | None:
    path, _, name = text.rpartition(":")
    return (Path(path), name) if path.endswith(".py") and name.isidentifier() else None


class _SourceLoader(machinery.SourceFileLoader):
    """This loader ignores cached bytecode, which can miss an edit made within a second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec")


def _prepare_imports(script: Path) -> None:
    """Let a script import the modules beside it as they are now, and not another hook's."""
    imports = local_imports(str(script))
    _imported.update(imports)
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in _imported:
            del sys.modules[name]
    for folder in _added_folders:
        with suppress(ValueError):
            sys.path.remove(folder)
    if str(script.parent) not in sys.path:
        _added_folders[:] = dict.fromkeys([str(script.parent), *_added_folders])
    sys.path += _added_folders
    invalidate_caches()
    for folder in {str(script.parent), *(str(Path(file).parent) for file in imports)}:
        sys.path_importer_cache[folder] = machinery.FileFinder(
            folder,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (_SourceLoader, machinery.SOURCE_SUFFIXES),
        )


@lru_cache(maxsize=8)
def _load(path: Path, name: str, version: object) -> Callable[..., Any]:
    """Load a function from its source. A new ``version`` loads it again."""
    module = ModuleType(f"icefall_ext_hook_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    _prepare_imports(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        raise UserError(f"{path} has no function '{name}'")
    return function
