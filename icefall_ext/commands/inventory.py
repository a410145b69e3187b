"""What the corpora's steps share: the way from a corpus to its tokens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from icefall_ext.data.facts import STAND_IN, CorpusFacts
from icefall_ext.data.file_tree import UNPACKED, FileTree, unpack_all
from icefall_ext.data.tokens import INVENTORY, Token, read_inventory, write_inventory
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.fingerprints import RECORDS, read_record
from icefall_ext.pipeline.step import Step, invocation

Url = Annotated[str, "where the archive is"]
# Reads a corpus, and may write files of its own into the folder that it is given.
Scan = Callable[[FileTree, Path], tuple[list[Token], CorpusFacts]]


def location(corpus: Path) -> str:
    """As an option: from the working directory if it lies there, so that the two can move."""
    place, here = corpus.resolve(), Path.cwd()
    return str(place.relative_to(here) if place.is_relative_to(here) else place)


def announce(data: Path) -> None:
    if not invocation.checked_stage:
        facts = CorpusFacts.read(data)
        for note in [f"The corpus is a {STAND_IN}."] * facts.synthetic + facts.notes:
            console.say(f"  {note}")


def fetch(corpus: Path, files: dict[str, tuple[str, str]]) -> None:
    """Download into a folder: by name, each file's address and its MD5 sum if one is known."""
    step = Step("download", corpus, options=files)
    if step.is_due():
        from icefall_ext.data.download import download

        with step.running():
            for name, (url, md5) in files.items():
                download(url, corpus / name, md5)
            step.watch(str(corpus.resolve() / name) for name in files)


def _roots(corpus: Path, data: Path) -> list[Path]:
    return [data.resolve() / UNPACKED, corpus.resolve()]


def take_inventory(
    corpus: Path,
    data: Path,
    archives: str,
    scan: Scan,
    options: Any = None,
    inputs: Sequence[Path] = (),
) -> None:
    """Stage 0. Zip files whose names match ``archives`` are unpacked into <data>/unpacked."""
    if data.resolve().is_relative_to(corpus.resolve()):
        raise UserError(f"{data} lies in the corpus, which is only read. Work in another folder.")
    step = Step("inventory", data, inputs, {"corpus": location(corpus), "options": options})
    if step.is_due():
        tree = FileTree(corpus)
        _unpack(tree, archives, data)
        with step.running() as out:
            step.watch(tree.paths)
            tokens, facts = scan(tree, out)
            write_inventory(out / INVENTORY, tokens, _roots(corpus, data))
            facts.write(out)
    announce(data)


def _unpack(tree: FileTree, pattern: str, data: Path) -> None:
    if archives := tree.archives(pattern):
        names = [location(Path(archive.path)) for archive in archives]
        step = Step("unpack", data / UNPACKED, options=names, log_dir=data / "log")
        if step.is_due():
            with step.running() as out:
                step.watch(archive.path for archive in archives)
                unpack_all(archives, pattern, out)
        tree.add(data.resolve() / UNPACKED)


class Manifests:
    """Stage 1, which reads the inventory and not the corpus."""

    def __init__(self, corpus: Path, data: Path, check: str, options: Any = None) -> None:
        checked = read_record(data / RECORDS / "inventory.json").get("options", {}).get("corpus")
        self._is_checked = checked == location(corpus) and (data / INVENTORY).exists()
        self._corpus, self._data, self._check = corpus, data, check
        self._step = Step("manifests", data, [data / INVENTORY], [location(corpus), options])

    def is_due(self) -> bool:
        return self._step.is_due()

    @contextmanager
    def running(self) -> Iterator[tuple[list[Token], Path]]:
        if not self._is_checked:
            raise UserError(
                f"{self._data} has no inventory of {self._corpus}. "
                f"Run icefall-ext {self._check} first."
            )
        with self._step.running() as out:
            yield read_inventory(self._data / INVENTORY, _roots(self._corpus, self._data)), out
