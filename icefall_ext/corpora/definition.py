"""What a ``corpus.py`` defines, and how ours and a user's are loaded."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from icefall_ext.data.tokens import Token
from icefall_ext.pipeline.errors import UserError

# The names that a corpus.py may define, with the type that each must have and an example.
INTERFACE: dict[str, tuple[Any, str]] = {
    "read": (Callable, "def read(source)"),
    "TITLE": (str, 'TITLE = "Spoken digits"'),
    "CREDIT": (str, 'CREDIT = "Recordings: Doe (2020)."'),
    "PUBLISHED_COUNTS": (dict, 'PUBLISHED_COUNTS = {"train": 2700, "test": 300}'),
    "DOWNLOADS": (dict, 'DOWNLOADS = {"digits.zip": (url, checksum)}'),
    "ARCHIVES": (str, 'ARCHIVES = "digits"'),
    "synthesise": (Callable, "def synthesise(folder, seed)"),
    "report_tables": (Callable, "def report_tables(results, facts, seed)"),
}


@dataclass(frozen=True)
class Corpus:
    """The contents of a ``corpus.py``. docs/corpus_readers.md explains each field."""

    name: str  # as data/corpus.json records it
    read: Callable[..., Iterable[Token]]
    title: str = ""
    credit: str = ""
    published_counts: Mapping[str, int] = field(default_factory=dict)
    downloads: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    archives: str = ""
    synthesise: Callable[..., None] | None = None
    report_tables: Callable[..., Any] | None = None


def _corpus(name: str, names: Mapping[str, Any]) -> Corpus:
    return Corpus(name, **{key.lower(): names[key] for key in INTERFACE if key in names})


def built_in(name: str) -> Corpus:
    """Return the corpus that the folder ``corpora/<name>`` defines."""
    return _corpus(name, vars(import_module(f"icefall_ext.corpora.{name}.corpus")))


def lazy(module: str, function: str) -> Callable[..., Any]:
    """Return a function of a module below ``corpora``, which is imported when it is called."""

    def call(*arguments: Any, **options: Any) -> Any:
        loaded = getattr(import_module(f"icefall_ext.corpora.{module}"), function)
        return loaded(*arguments, **options)

    return call


def load_reader(path: Path) -> Corpus:
    """Run a user's ``corpus.py``, and return the corpus that it defines."""
    from runpy import run_path

    if not path.is_file():
        raise UserError(f"--reader: {path} is not a file.")
    with errors_in(path):
        names: dict[str, Any] = {"read": None, **run_path(str(path))}
    for key, (kind, example) in INTERFACE.items():
        if key in names and not isinstance(names[key], kind):
            raise UserError(f"{path} must define {key} as in: {example}")
    for pair in names.get("DOWNLOADS", {}).values():
        if not isinstance(pair, tuple) or list(map(type, pair)) != [str, str]:
            raise UserError(f"{path} must define DOWNLOADS as in: {INTERFACE['DOWNLOADS'][1]}")
    return _corpus(path.stem, names)


@contextmanager
def errors_in(path: Path) -> Iterator[None]:
    """Turn an exception in a user's file into an error message that names the line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        from traceback import extract_tb

        lines = [f":{f.lineno}" for f in extract_tb(error.__traceback__) if f.filename == str(path)]
        raise UserError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from None
