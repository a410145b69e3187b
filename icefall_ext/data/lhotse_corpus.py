"""A corpus as lhotse describes it: a folder of its manifests, or what one of its recipes finds."""

import inspect
import shlex
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from io import StringIO
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from icefall_ext.data.cuts import Placed, from_cuts, from_supervisions
from icefall_ext.data.lhotse_audio import require_lhotse
from icefall_ext.data.manifests import SUFFIX, entries, first_entry
from icefall_ext.data.parts import Sets, set_named
from icefall_ext.data.sources import span_command
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing

# Each kind of manifest, with the keys of which its entries have one.
KINDS = {
    "cuts": {"supervisions", "tracks"},
    "recordings": {"sources"},
    "supervisions": {"recording_id"},
}
Manifests = dict[str, list[Path]]  # by kind


def find_manifests(paths: Sequence[Path]) -> Manifests:
    """Return the manifests among the paths. Their content tells their kind, or else their name."""
    found: Manifests = defaultdict(list)
    for path in paths:
        if SUFFIX.search(path.name) and "with_feats" not in path.name and path.is_file():
            keys = first_entry(path).keys()
            # A damaged manifest has no keys, and reading it will say what is wrong.
            kinds = [k for k in KINDS if (keys & KINDS[k] if keys else k in path.name)]
            if kinds and "storage_type" not in keys:
                found[kinds[0]].append(path)
    return found if found.keys() & {"cuts", "supervisions"} else {}


def read_manifests(found: Manifests) -> Sets:
    """Return the utterances of each set, from its cuts if it has any."""
    by_set: dict[str, Manifests] = defaultdict(lambda: defaultdict(list))
    for kind, paths in found.items():
        for path in paths:
            by_set[set_named(path.name)][kind].append(path)
    sets = {}
    for name, own in by_set.items():
        if own["cuts"]:
            # icefall keeps the cuts from before their features too.
            paths = [path for path in own["cuts"] if "_raw" not in path.name] or own["cuts"]
            sets[name] = from_cuts(chain.from_iterable(map(_with_shar_audio, paths)))
        elif own["supervisions"]:
            pair = own["recordings"] or found.get("recordings", []), own["supervisions"]
            sets[name] = from_supervisions(*(chain.from_iterable(map(entries, p)) for p in pair))
    return sets


def _with_shar_audio(path: Path) -> Placed:
    """Yield a manifest's cuts. Those of a Shar shard get their audio from the tar beside it."""
    tar = path.with_name(SUFFIX.sub(".tar", path.name.replace("cuts", "recording")))
    if not tar.is_file():
        yield from entries(path)
        return
    try:
        with tarfile.open(tar, "r:") as archive:
            members = {
                m.name.rpartition(".")[0]: m for m in archive if not m.name.endswith(".json")
            }
    except tarfile.TarError as error:
        raise UserError(f"{tar}: not a whole tar file ({error}).") from None
    for where, cut in entries(path):
        with suppress(LookupError, TypeError):  # Reading the cut will say what it lacks.
            source, member = cut["recording"]["sources"][0], members[cut["id"]]
            if source["type"] == "shar":
                command = span_command(str(tar), member.offset_data, member.size)
                source |= {"type": "command", "source": command}
                cut["start"], cut["recording"]["id"] = 0.0, cut["id"]
        yield where, cut


def run_recipe(name: str, options: str, corpus: Path, out: Path) -> Sets:
    """Return the sets that lhotse's ``prepare_NAME`` finds. Its own files go into ``out``."""
    require_lhotse()
    prepare = _recipe(name)
    arguments = _arguments(prepare, options, corpus, out)
    out.mkdir(parents=True, exist_ok=True)
    try:
        with redirect_stdout(printed := StringIO()), redirect_stderr(printed):
            sets = dict(_sets_in(prepare(**arguments), [], f"lhotse's prepare_{name}"))
    except UserError:
        raise
    except Exception as error:  # The recipes mostly assert.
        from traceback import extract_tb

        cause = f"{type(error).__name__}: {str(error) or extract_tb(error.__traceback__)[-1].line}"
        raise UserError(
            f"lhotse's prepare_{name} failed on {corpus} ({cause[:500]}). Is that the folder which "
            f"it expects? Its --lhotse-options are {', '.join(_parameters(prepare))}."
        ) from None
    finally:
        console.log("\n".join(line.rpartition("\r")[2] for line in printed.getvalue().split("\n")))
    return sets or read_manifests(find_manifests(sorted(out.iterdir())))


def _recipe(name: str) -> Callable[..., Any]:
    """Return a recipe's function. lhotse.recipes exports only some of them."""
    from difflib import get_close_matches
    from pkgutil import iter_modules

    package = import_module("lhotse.recipes")
    modules = [module.name for module in iter_modules(package.__path__)]
    function = f"prepare_{name.replace('-', '_')}"
    if not hasattr(package, function) and function[8:] in modules:
        package = import_module(f"lhotse.recipes.{function[8:]}")
    if not hasattr(package, function):
        known = {*modules, *(n[8:] for n in dir(package) if n.startswith("prepare_"))} - {name}
        close = get_close_matches(name.lower(), sorted(known), 5, 0.5)
        hint = f" The closest are:{listing(close)}" if close else ""
        raise UserError(f"--lhotse-recipe: lhotse has no {function}.{hint}")
    found: Callable[..., Any] = getattr(package, function)
    return found


def _parameters(prepare: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(prepare).parameters)


def _arguments(
    prepare: Callable[..., Any], options: str, corpus: Path, out: Path
) -> dict[str, Any]:
    """Return the keywords of the call. The corpus is the first folder that the user leaves out."""
    parameters, given = _parameters(prepare), {}
    try:
        words = shlex.split(options)
    except ValueError as error:
        raise UserError(f"--lhotse-options: {str(error).lower()}.") from None
    for key, equals, text in (word.partition("=") for word in words):
        if not equals or (key := key.replace("-", "_")) not in parameters:
            raise UserError(
                f"--lhotse-options: expected NAME=VALUE with one of {', '.join(parameters)}, "
                f"found '{key}'."
            )
        given[key] = _value(text, str(parameters[key].annotation))
    given |= {key: out for key in ("output_dir", "manifest_dir") if key in parameters}
    rest = [key for key in parameters if key not in given]
    for key in [k for k in rest if k.endswith(("_dir", "_dirs", "_root", "_path"))][:1]:
        given[key] = [corpus] if key.endswith("_dirs") else corpus
    empty = inspect.Parameter.empty
    if lacking := [k for k in rest if k not in given and parameters[k].default is empty]:
        example = " ".join(f"{key}=VALUE" for key in lacking)
        raise UserError(f"lhotse's {prepare.__name__} also needs --lhotse-options '{example}'.")
    return given


def _value(text: str, annotation: str) -> Any:
    """Return an option's value as the type that the recipe declares."""
    if any(kind in annotation for kind in ("Sequence", "List", "Tuple")):
        return text if text in ("auto", "all", "mini_librispeech") else text.split(",")
    if "str" not in annotation:
        with suppress(ValueError):
            return orjson.loads(text.lower())
    return text


def _sets_in(value: Any, keys: list[str], where: str) -> Iterator[tuple[str, list[Any]]]:
    """Yield the sets in a recipe's result, which nests them by language, part or microphone."""
    from lhotse import CutSet, RecordingSet, SupervisionSet

    def placed(manifest: Any) -> Placed:
        return ((f"{where}: {one.id}", one.to_dict()) for one in manifest)

    name = "-".join(key for key in keys if key != "cuts").lower()
    inner = value.values() if isinstance(value, Mapping) else value
    own = {type(one): one for one in inner} if isinstance(value, Mapping | tuple) else {}
    if isinstance(value, CutSet):
        yield name, from_cuts(placed(value))
    elif RecordingSet in own and SupervisionSet in own:
        yield name, from_supervisions(placed(own[RecordingSet]), placed(own[SupervisionSet]))
    elif isinstance(value, Mapping):
        for key, nested in value.items():
            yield from _sets_in(nested, [*keys, str(key)], where)
