"""A checkout's environment grows on first need. Here pip only notes what it is asked for."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from icefall_ext.pipeline import extras, k2_environment
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.step import invocation
from tests.support import ROOT, write


@pytest.fixture
def checkout(monkeypatch):
    root = Path("a checkout").resolve()
    shutil.copytree(ROOT / "local", root / "local")
    write(root / "pyproject.toml", "")
    write(root / ".venv/made-for", f"{root}\n")
    write(root / ".venv/bin/python", '#!/bin/sh\necho "$@" >>asked\n[ ! -f offline ]\n')
    (root / ".venv/bin/python").chmod(0o755)
    monkeypatch.setattr(extras, "ROOT", root)
    monkeypatch.setattr(invocation, "may_install", True)
    monkeypatch.setattr(sys, "prefix", str(root / ".venv"))
    subprocess.run([root / "local/setup.sh"], check=True)
    return root


def installed(root):
    return re.findall(r"\.\[(.*)\]", (root / "asked").read_text())


def test_torch_comes_with_the_first_network_and_once(checkout):
    assert installed(checkout) == ["cluster"]
    for extra in ("cluster", "neural", "neural", "pretrained", "neural"):
        extras.require_extra(extra, "this", "json")
    assert installed(checkout) == ["cluster", "lhotse,cluster,neural", "lhotse,cluster,pretrained"]


def test_an_interrupted_installation_is_resumed_though_its_modules_are_there(checkout):
    write(checkout / "offline", "")
    with pytest.raises(UserError, match=r"a network needs the extra \[neural\], which could not"):
        extras.require_extra("neural", "a network", "json")
    (checkout / "offline").unlink()
    extras.require_extra("neural", "a network", "json")
    assert installed(checkout)[1:] == ["lhotse,cluster,neural"] * 2


def test_new_pins_reach_all_that_was_installed(checkout):
    extras.require_extra("neural", "a network")
    for mark in checkout.glob(".venv/installed-*"):
        os.utime(mark, (0, 0))
    subprocess.run([checkout / "local/setup.sh"], check=True)
    assert installed(checkout)[1:] == ["lhotse,cluster,neural"] * 2


def test_a_call_from_python_installs_nothing(checkout, monkeypatch):
    monkeypatch.setattr(invocation, "may_install", type(invocation)().may_install)
    monkeypatch.setattr(k2_environment, "ROOT", checkout)
    monkeypatch.setattr(k2_environment, "find_spec", lambda _: None)
    with pytest.raises(
        UserError, match=r"needs no_such_module. To install .* run .*local/setup.sh neural"
    ):
        extras.require_extra("neural", "a network", "no_such_module")
    with pytest.raises(UserError, match="k2 is not installed"):
        k2_environment.require_k2()
    assert installed(checkout) == ["cluster"]


def test_nothing_is_installed_into_the_users_own_environment(checkout, monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/their/own")
    with pytest.raises(UserError, match=r"needs no_such_module. Install .* \[neural\]"):
        extras.require_extra("neural", "a network", "no_such_module")
    assert installed(checkout) == ["cluster"]
