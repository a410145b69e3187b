"""What earlier releases stored. Never change the files in tests/data; add a folder per format."""

import shutil
from pathlib import Path

import pytest

from tests.support import ROOT, cli, table

KINDS = ["words", "mono", "tri1", "tri2", "tri3", "gender"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_format_1_decodes_as_it_did(kind):
    shutil.copytree(ROOT / "tests/data/models_v1", ".", dirs_exist_ok=True)
    expected = table(f"{kind}/hyp.txt")
    cli("decode-fmllr" if kind == "tri3" else "decode", f"{kind}/graph", "data", f"{kind}/stored")
    assert table(f"{kind}/stored/hyp.txt") == expected
    cli("make-grammar", "--loop", "lang")
    cli("mkgraph", "lang", kind, "graph")
    files = sorted(Path("data/wav").iterdir())
    printed = cli("recognize", "--graph", "graph", "--same-speaker", kind, *files)
    assert [line.split("\t")[1] for line in printed.splitlines()] == list(expected.values())
