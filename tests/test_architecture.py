"""The order of the packages, as docs/architecture.md lists them."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

from tests.support import ROOT
from tests.toy import QUICK


def test_imports_point_one_way():
    order = re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text())
    assert sorted(order) == sorted(p.parent.name for p in ROOT.glob("icefall_ext/*/__init__.py"))
    backwards = [
        f"{path} imports {imported}"
        for place, package in enumerate(order)
        for path in (ROOT / "icefall_ext" / package).rglob("*.py")
        for imported in re.findall(r"(?:from|import) icefall_ext\.(\w+)", path.read_text())
        if order.index(imported) > place
    ]
    assert backwards == []


def imports_of(path):
    """The modules that a file imports when it runs, within functions too."""
    tree = ast.parse(path.read_text())
    tree.body = [n for n in tree.body if not ast.unparse(n).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{name.name}" for name in node.names))
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


def test_no_files_import_each_other_in_a_circle():
    graph = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): set(
            imports_of(path)
        )
        for path in (ROOT / "icefall_ext").rglob("*.py")
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)


def test_generic_code_names_no_corpus():
    names = [path.parent.name for path in ROOT.glob("icefall_ext/corpora/*/__init__.py")]
    found = [
        f"{path} names {node.value}"
        for path in (ROOT / "icefall_ext").rglob("*.py")
        if "corpora" not in path.relative_to(ROOT).parts
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and node.value in names
    ]
    assert len(names) >= 7 and found == []


def test_commands_load_without_numpy():
    code = (
        "import importlib, sys; from icefall_ext.commands.table import COMMANDS; "
        "[importlib.import_module('icefall_ext.' + c) for c in COMMANDS.values()]; "
        "print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"


def test_a_step_with_compiled_kernels_loads_no_compiler(toy):
    """Importing either of these would double the time that a step takes to start."""
    code = (
        "import sys; from icefall_ext.commands.main import main; main(); "
        "print({'scipy', 'numba'} & set(sys.modules))"
    )
    step = ["train-sat", *QUICK, 40, 100, toy / "train", toy / "lang", toy / "tri2_ali"]
    command = [sys.executable, "-c", code, *map(str, step), str(Path.cwd() / "sat")]
    assert subprocess.check_output(command, cwd=ROOT, text=True).endswith("set()\n")


def test_no_module_imports_a_private_name():
    private = [
        f"{path} imports {name.name}"
        for path in (ROOT / "icefall_ext").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom)
        for name in node.names
        if re.match("_[^_]", name.name)
    ]
    assert private == []
