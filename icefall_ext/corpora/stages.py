"""Stages 0 and 1 of every corpus: download or synthesise it, check it, and write its manifests."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from icefall_ext.corpora import NAMES
from icefall_ext.corpora.definition import Corpus
from icefall_ext.corpora.source import Source, location
from icefall_ext.data.facts import STAND_IN, CorpusFacts, mark_stand_in
from icefall_ext.data.file_tree import UNPACKED
from icefall_ext.data.tokens import INVENTORY, Token, read_inventory, write_inventory
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing, refuse
from icefall_ext.pipeline.fingerprints import RECORDS, read_record
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step, invocation

Url = Annotated[str, "The address to download from."]
Download = Annotated[bool, "Whether the real corpus was asked for, in place of a stand-in."]
Table = Annotated[str, "The corpus's table. It is needed if the folder holds several."]
Rate = Annotated[int, "The sampling rate in Hz to convert to. 0 keeps it.", Limits(0, 384_000)]
Writer = Callable[[list[Token], Path], None]  # writes files about the tokens into a folder


def fetch(folder: Path, files: Mapping[str, tuple[str, str]]) -> None:
    """Download files, which are given by name with their address and their checksum or ''.

    A tar file is kept beside the folder, and unpacked into it.
    """
    step = Step("download", folder, options=dict(files))
    if step.is_due():
        from icefall_ext.data.download import download, unpack

        with step.running() as out:
            kept = []
            for name, (url, checksum) in files.items():
                if name.endswith((".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")):
                    unpack(download(url, folder.parent / name, checksum), out)
                else:
                    kept.append(str(download(url, folder / name, checksum)))
            step.watch(kept)


def make_stand_in(
    corpus: Corpus, folder: Path, record: Any = None, inputs: Sequence[Path] = (), **options: Any
) -> None:
    """Write a corpus's stand-in, and mark it as synthetic.

    ``options`` go to its ``synthesise``. The step records them, or ``record`` if that is given.
    """
    step = Step("standin", folder, inputs, record or options)
    if step.is_due():
        assert corpus.synthesise is not None
        with step.running() as out:
            corpus.synthesise(out, **options)
            mark_stand_in(out, corpus.title or corpus.name)


def inventory_step(
    path: Path, data: Path, record: Mapping[str, Any], inputs: Sequence[Path]
) -> Step:
    return Step("inventory", data, inputs, {"corpus": location(path), **record})


def take_inventory(
    corpus: Corpus,
    path: Path,
    data: Path,
    record: Mapping[str, Any] | None = None,
    inputs: Sequence[Path] = (),
    write: Writer | None = None,
    **options: Any,
) -> None:
    """Run stage 0: read a copy of a corpus, and report every problem with it in one error.

    This writes <data>/corpus.json, and the list of tokens or else what ``write`` writes.
    ``options`` go to the corpus's ``read``, and the step records ``record`` for them.
    """
    step = inventory_step(path, data, {"options": None} if record is None else record, inputs)
    if step.is_due():
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        with step.running() as out:
            source = Source(path.resolve(), data, out, corpus.archives)
            tokens = list(corpus.read(source, **options))
            step.watch(source.watched)
            problems, doubts, log = source.problems, source.doubts, data / "log/inventory.log"
            console.log("\n".join(problems + doubts))
            refuse(problems, f"{path} has {len(problems)} problems, all listed in {log}:")
            if doubts:
                console.warn(f"see {log} for {len(doubts)} doubts:{listing(doubts, 5)}")
            if write:
                write(tokens, out)
            else:
                write_inventory(out / INVENTORY, tokens, _roots(path, data))
            _facts(corpus, source, tokens).write(out)
    if not invocation.only_checks:
        facts = CorpusFacts.read(data)
        if facts.synthetic:
            console.say(f"  The corpus is a {STAND_IN}.")
        for note in facts.notes:
            console.say(f"  {note}")


def _facts(corpus: Corpus, source: Source, tokens: Sequence[Token]) -> CorpusFacts:
    """Describe the copy. A stand-in never has the published counts."""
    notes, is_complete = source.notes, source.published_counts
    if corpus.published_counts and not source.synthetic:
        counts = Counter(token.part for token in tokens)
        is_complete = dict(counts) == corpus.published_counts
        if not is_complete:
            found, published = (
                " and ".join(f"{n} utterances in {part}" for part, n in sorted(sizes.items()))
                for sizes in (counts, corpus.published_counts)
            )
            notes.append(f"This copy has {found}. The whole corpus has {published}.")
    facts = CorpusFacts(corpus.name, source.synthetic, is_complete and not source.synthetic, notes)
    if corpus.name in NAMES:
        return facts
    return replace(facts, title=corpus.title, credit=corpus.credit)


def _roots(path: Path, data: Path) -> list[Path]:
    return [data.resolve() / UNPACKED, path.resolve()]


def checked_location(data: Path) -> str:
    """Return where the corpus lies that stage 0 last checked, or '' if it has not run."""
    record = read_record(data / RECORDS / "inventory.json")
    return str(record.get("options", {}).get("corpus", ""))


def write_manifests(
    corpus: Corpus,
    path: Path,
    data: Path,
    write: Writer,
    record: Any = None,
    inputs: Sequence[Path] = (),
) -> None:
    """Run stage 1: hand the tokens that stage 0 listed to ``write``. No audio is read."""
    step = Step("manifests", data, [data / INVENTORY, *inputs], [location(path), record])
    if step.is_due():
        if checked_location(data) != location(path) or not (data / INVENTORY).exists():
            command = f"check-{corpus.name.replace('_', '-')}"
            raise UserError(f"{data} has no inventory of {path}. Run icefall-ext {command} first.")
        with step.running() as out:
            write(read_inventory(data / INVENTORY, _roots(path, data)), out)
