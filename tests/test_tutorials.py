"""The tutorials' commands run as they are printed, and print what the reader is told to expect."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.corpora.hillenbrand.corpus import VOWELS
from tests.corpus_support import contents, zipped
from tests.support import ENVIRONMENT, ROOT
from tests.test_hillenbrand_corpus import TALKERS, write_corpus
from tests.toy import whistle

pytestmark = pytest.mark.slow


def blocks(name, kind):
    text = (ROOT / "docs/tutorials" / f"{name}.md").read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{kind}\n(.*?)^```$", text)


def followed(name):
    """All that a tutorial's commands print in a fresh copy of the checkout."""
    products = shutil.ignore_patterns("data", "exp", "download")
    for folder in ("egs", "steps", "utils", "local"):
        shutil.copytree(ROOT / folder, folder, symlinks=True, ignore=products, dirs_exist_ok=True)
    for file in ("path.sh", "pyproject.toml"):
        shutil.copy(ROOT / file, file)
    shutil.copytree(ROOT / "icefall_ext", "icefall_ext")
    script = "".join(blocks(name, "sh"))
    done = subprocess.run(["bash", "-ec", script], env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shapes(text):
    """The lines without their figures, which differ between processors."""
    return {" ".join(re.sub(r"[-<−]?\d[\d.]*", "0", line).split()) for line in text.splitlines()}


@pytest.mark.parametrize("name", ["aurora2", "own_corpus", "change_a_recipe"])
def test_a_tutorial_prints_what_it_shows(name):
    shown = shapes("".join(blocks(name, "text"))) - {"..."}
    assert len(shown) > 3 and shown - shapes(followed(name)) == set()


def test_the_tutorial_on_listeners_runs_on_whistles_in_place_of_its_download(monkeypatch):
    monkeypatch.setitem(TALKERS, "women", ["w02", "w03", "w06"])  # for 48 test tokens
    write_corpus("tones")
    rng = np.random.default_rng(0)
    for path in sorted(Path("tones").glob("*/*.wav")):
        samples = whistle(["usi", "sa"], 0.7 + VOWELS.index(path.stem[3:]) / 20, rng)[0]
        soundfile.write(path, np.repeat(samples, 2), 16000)
    Path("egs/hillenbrand/download/hillenbrand").mkdir(parents=True)
    zipped("egs/hillenbrand/download/hillenbrand/h95-alldata.zip", contents("tones"))
    printed = followed("listeners")
    assert "listeners score 93.8%" in printed and "what whisper-tiny was trained on" in printed
    assert Path("egs/hillenbrand/exp/listening/test.json").exists()
