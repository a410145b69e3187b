"""What the tests share: places, and ways to run the commands."""

import contextlib
import csv
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from icefall_ext.commands.main import dispatch
from icefall_ext.pipeline.errors import UserError

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
ENVIRONMENT = {**os.environ, "ICEFALL_EXT_PYTHON": sys.executable}


def cli(*arguments):
    """Run a command in this process, and return all that it printed."""
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.redirect_stderr(printed),
    ):
        dispatch([str(argument) for argument in arguments])
    return printed.getvalue()


def refused(*arguments):
    """The message with which a command refuses."""
    with pytest.raises(UserError) as error:
        cli(*arguments)
    return str(error.value)


def shell(script, *arguments, ok=True, **options):
    """Run a script of the checkout as a user does, and return all that it printed."""
    done = subprocess.run(
        [ROOT / script, *map(str, arguments)],
        **{"env": ENVIRONMENT, **options},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == ok, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def table(path):
    """A Kaldi table as a dict."""
    lines = Path(path).read_text().splitlines()
    return {line.split()[0]: " ".join(line.split()[1:]) for line in lines}


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def wer(decode_dir):
    (path,) = Path(decode_dir).glob("wer_*")
    return float(path.read_text().split()[1])


def redone(output):
    """The steps that a run did, as 'name in directory'."""
    return re.findall(r"(?m)^  (.*): done in", output)


def offered(script):
    """The systems that a recipe's --help lists."""
    section = shell(script, "--help").partition("\nsystems:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in section.splitlines()]
