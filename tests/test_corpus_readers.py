"""A corpus through a user's own ``local/corpus.py``, and the folders of our corpora."""

import hashlib
import re
import textwrap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from icefall_ext.corpora import NAMES
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.report.published import Score
from icefall_ext.scoring.counts import Counts, Key
from tests.corpus_support import by_id, contents, serving, tone, zipped
from tests.support import ROOT, cli, redone, refused, write

READER = "local/corpus.py"
# The manual's first example is the reader under test.
MANUAL = (ROOT / "docs/corpus_readers.md").read_text(encoding="utf-8")
MINIMAL = textwrap.dedent(re.search(r"(?s)```python\n(.*?)```", MANUAL)[1])
PUBLISHED = """
TITLE, CREDIT = "Spoken digits", "Recordings: Doe (2020)."
PUBLISHED_COUNTS = {"train": 4, "test": 4}
"""
STAND_IN = """
import shutil
def synthesise(folder, seed):
    shutil.copytree("digits", folder / "wav")
"""
SCORES = "responder,system,accuracy,source\nHMM,mono,91.5,Doe 2020\nlisteners,,99.5,Doe 2020\n"


@pytest.fixture(autouse=True)
def digits():
    for name in (f"{digit}_{who}_{take}" for digit in "01" for who in "ab" for take in "05"):
        write(f"digits/{name}.wav", tone(0.3, 8000))
    write(READER, MINIMAL)


def prepare(corpus="digits", *options):
    printed = cli("check-corpus", "--reader", READER, *options, corpus, "data")
    return printed + cli("prepare-corpus", "--reader", READER, corpus, "data")


def report(*options):
    """Return the report of a result with 80% accuracy."""
    cli("make-folds", *options, "data", "data/split")
    labels = '{"system": "mono", "features": "mfcc", "train": "clean", "unit": "word", "by": []}'
    decode = write("decode/scores.json", labels).parent
    Counts.gather([Key("test", "clean", "s", "u")], np.array([[10, 2, 0, 0]])).write(decode)
    return cli("report", "data/split", "exp", decode)


def test_a_minimal_reader_and_an_edit_of_it():
    prepare()
    utterance = by_id("data/test")["b-1_b_0"]
    assert (utterance.text, utterance.speaker, utterance.seconds) == ("one", "b", 0.3)
    assert len(by_id("data/train")) == 4 and redone(prepare()) == []
    write(READER, MINIMAL.replace("speaker=speaker", "speaker=speaker, take=take, end=0.2"))
    assert redone(prepare()) == ["inventory in data", "manifests in data"]
    utterance = by_id("data/test")["b-1_b_0"]
    assert (utterance.conditions, utterance.seconds) == ({"take": "0"}, 0.2)
    write("digits/2_a_7.wav", tone(0.3, 8000))
    prepare()
    assert len(by_id("data/train")) == 5


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def reader(source): pass", "must define read as in: def read(source)"),
        ("def read(source)", "corpus.py: SyntaxError"),
        ("def read(source):\n  yield 1 / 0", "corpus.py:2: ZeroDivisionError"),
        ("def read(): pass", "takes 0 positional arguments"),
        ("def read(source): pass", "must yield source.utterance(...), and gave None"),
        ("def read(source): yield {'text': 'a'}", "and gave {'text': 'a'}"),
        ("def read(source): return []", "there are no utterances"),
        ("def read(s): yield s.utterance('0_a_0.wav', text='a')", "argument: 'speaker'"),
        ("def read(s): yield s.utterance('gone.wav', text='a', speaker=1)", "gone.wav"),
        (MINIMAL.replace('"train"', '"rest"'), "split is 'rest'"),
        (MINIMAL.replace('"train"', '"all"'), "only some utterances have a split"),
        (MINIMAL + "CREDIT = 1", "must define CREDIT as in"),
        (MINIMAL + "DOWNLOADS = {'a.zip': 'address'}", "must define DOWNLOADS as in"),
    ],
)
def test_mistakes_in_a_reader_are_named(code, message):
    write(READER, code)
    assert message in refused("check-corpus", "--reader", READER, "digits", "data")


def test_credit_and_published_scores_reach_the_report():
    write(READER, MINIMAL + PUBLISHED)
    write("local/published.tsv", SCORES)
    prepare()
    Path(READER).unlink()
    assert "91.5 99.5" in " ".join(report().split())
    page = Path("exp/report.html").read_text(encoding="utf-8")
    assert "Spoken digits" in page and "Recordings: Doe (2020)." in page
    assert "91.5" not in report("--split", "loso")


def test_published_scores_need_the_published_counts_and_a_sound_table():
    write(READER, MINIMAL + PUBLISHED.replace("4}", "300}"))
    write("local/published.tsv", SCORES)
    assert "The whole corpus has 300 utterances in test" in prepare()
    assert "91.5" not in report()
    write("local/published.tsv", SCORES.replace("91.5", "915"))
    assert "tsv:2: the accuracy is a percentage" in refused(
        "check-corpus", "--reader", READER, "digits", "data"
    )


def test_no_published_score_applies_to_processed_audio():
    result = SimpleNamespace(system="mono", features="mfcc", train="clean", process="")
    scores = [Score("listeners", 99, "Doe"), Score("HMM", 91, "Doe", system="tri1,mono")]
    assert [score.applies_to(result) for score in scores] == [True, True]
    result.process = "aid"
    assert [score.applies_to(result) for score in scores] == [False, False]


def test_a_stand_in_is_marked_and_gets_no_published_scores():
    assert "Give --corpus" in refused("check-corpus", "--reader", READER, "", "data")
    write(READER, MINIMAL + PUBLISHED + STAND_IN)
    write("local/published.tsv", SCORES)
    assert "synthetic stand-in" in prepare("")
    assert len(by_id("data/test")) == 4 and redone(prepare("")) == []
    printed = report()
    assert "synthetic stand-in" in printed and "91.5" not in printed
    assert "no DOWNLOADS" in refused(
        "check-corpus", "--reader", READER, "--download", "true", "", "data"
    )


def test_a_download_goes_before_the_stand_in_once_it_is_asked_for():
    checksum = hashlib.sha256(zipped("served/d.zip", contents("digits"))).hexdigest()
    with serving("served") as url:
        downloads = f"DOWNLOADS = {{'d.zip': ('{url}/d.zip', '{checksum}')}}"
        write(READER, MINIMAL + PUBLISHED + STAND_IN + downloads)
        assert "synthetic stand-in" in prepare("")
        prepare("", "--download", "true")
    assert redone(prepare("")) == []
    assert CorpusFacts.read(Path("data")).published_counts
    assert "b-d_1_b_0" in by_id("data/test")


def test_one_of_our_corpora_is_a_reader_too():
    cli("synthesise-lombard", "--speakers", 2, "words")
    reader = ROOT / "icefall_ext/corpora/lombard/corpus.py"
    printed = cli("check-corpus", "--reader", reader, "words", "data")
    assert "all: 84 utterances of 2 speakers" in printed and "synthetic stand-in" in printed


def test_each_folder_is_found():
    folders = (ROOT / "icefall_ext/corpora").glob("*/__init__.py")
    assert sorted(path.parent.name for path in folders) == NAMES
