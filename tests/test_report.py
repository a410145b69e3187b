"""The page, from a table of trials and from a run; and perceptual training."""

import re
import shutil
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.analysis.reading import read_trials
from icefall_ext.analysis.table import Table
from icefall_ext.report.additions import Addition, write_additions
from icefall_ext.report.canvas import Canvas, panels
from icefall_ext.report.files import FIGURES
from tests.browser import chromium, page  # noqa: F401
from tests.support import ROOT, SHARED, cli, redone, refused, rows, shell, write
from tests.toy import QUICK, RATE, whistle, write_toy_dictionary
from tests.trial_support import saved, simulated, tables_of

NAME = "=1+1 <b>$x_{</b>"
WORDS = ("sa", "Si", "NA")


def analysed():
    saved("machines.tsv", simulated(NAME, [-5, 0, 5], 0) + simulated("other", [-5, 0, 5], 2))
    saved("my listeners.tsv", simulated("ann", [-5], -6, "listener"))
    return cli("analyse", "--title", NAME, "--listeners", "my listeners.tsv", "out", "machines.tsv")


def test_the_page_is_whole_and_names_stay_text():
    assert redone(analysed()) == ["page in out"]
    html = Path("out/report.html").read_text()
    assert "<b>" not in html and "=1+1 &lt;b&gt;" in html
    assert re.findall(r'(?:href|src|srcset)="(?!data:|#)([^"]*)"', html) == []
    links = dict(re.findall(r'download="([^"]*)" href="data:[^,]*,([^"]*)"', html))
    assert {"confusions.pdf", "gaps.tsv", "rises_by_style.pdf"} <= set(links)
    assert "All noises" not in html and "<h2>Duration" not in html
    for name, content in links.items():
        assert [path.read_bytes() for path in Path("out").rglob(name)] == [b64decode(content)]
    assert Path("out/report/figures/correlations.pdf").read_bytes().startswith(b"%PDF")
    scores = rows("out/report/tables/accuracy.tsv")
    assert (scores[1]["system"], scores[1]["condition"]) == (f"'{NAME}", "-5")
    assert read_trials([Path("machines.tsv")])[0]["responder"] == NAME
    assert redone(analysed()) == []


@pytest.mark.parametrize(
    "text",
    ["presented,response\na,a\n", "presented,response,snr\na,,0\nb,x,loud\n", "accuracy\n50%\n"],
)
def test_the_least_of_tables_get_a_page(text):
    cli("analyse", "out", write("least.csv", text))
    assert rows("out/report/tables/accuracy.tsv")[0]["system"] == "least"


def test_a_stand_in_is_named_on_the_page_and_in_each_table():
    saved("t.tsv", [t | {"corpus": "synthetic stand-in"} for t in simulated("m", [0], 0)])
    cli("analyse", "out", "t.tsv")
    for path in [Path("out/report.html"), *Path("out/report/tables").iterdir()]:
        assert "synthetic stand-in" in path.read_text()


@pytest.fixture(scope="module")
def closed_set(tmp_path_factory):
    """Whistled words, a model of them, and four listeners who all hear Si as NA."""
    folder, rng = tmp_path_factory.mktemp("closed_set"), np.random.default_rng(0)
    answers = ["listener,utterance,presented,response"]
    for part, speakers in (("train", range(8)), ("test", range(8, 13))):
        lines = []
        for speaker, word, take in ((s, w, t) for s in speakers for w in WORDS for t in range(3)):
            name = f"s{speaker}-{word}-{take}"
            samples = whistle([word], 1 + rng.normal(0, 0.01), rng)[0]
            soundfile.write(folder / f"{name}.wav", samples, RATE)
            lines.append((name, f"{folder}/{name}.wav", word, f"s{speaker}"))
            answers += [f"{who},{name},{word},{word.replace('Si', 'NA')}" for who in "abcd"]
        for place, file in enumerate(("wav.scp", "text", "utt2spk"), 1):
            write(folder / part / file, "".join(f"{line[0]} {line[place]}\n" for line in lines))
        cli("make-mfcc", folder / part)
    write(folder / "heard.csv", "\n".join(answers))
    lang, model = folder / "lang", folder / "exp/mono"
    cli("prepare-lang", write_toy_dictionary(folder / "dict"), "", folder / "tmp", lang)
    cli("make-grammar", "--closed-set", write(folder / "words", "\n".join(WORDS)), lang)
    cli("train-mono", *QUICK, "--totgauss", 60, "--cmvn", "none", folder / "train", lang, model)
    cli("mkgraph", lang, model, model / "graph")
    cli("decode", model / "graph", folder / "test", model / "decode")
    return folder


def test_perceptual_models_learn_the_listeners_errors(closed_set):
    shutil.copytree(closed_set, ".", dirs_exist_ok=True)
    cli("split-listeners", "--listeners", "heard.csv", "panels")
    training = ("train-perceptual", "panels/trials.tsv", "train", "lang", "exp/mono")
    assert "also in training" in refused(*training, "train")
    assert cli(*training, "test").count("72 training tokens, 24 with another label") == 2
    options = ("--listeners", "panels/trials.tsv", "--perceptual", "true")
    assert "do not exist" in refused("report", *options, ".", "exp", "exp/network/decode")
    shutil.copytree("exp/mono/decode", "exp/network/decode")
    cli("score", "test", "exp/mono/graph", "exp/network/decode")
    cli("report", *options, ".", "exp", "exp/mono/decode", "exp/network/decode")
    before, singly, after = rows("exp/report/tables/perceptual.tsv")[-3:]
    assert (before["r"], after["labels"], after["measure"]) == ("", "perceptual", "confusions")
    assert float(after["r"]) >= float(singly["r"]) > 0.95
    scores = {
        row["system"]: float(row["accuracy"]) for row in rows("exp/report/tables/accuracy.tsv")
    }
    assert scores.pop("network") == scores["mono"]
    assert scores == pytest.approx({"listeners": 66.7, "mono": 100, "mono perceptual": 66.7}, abs=3)
    assert str(Path.cwd()) not in Path("exp/report.html").read_text()
    cli("report", ".", "exp", "exp/mono/decode")
    assert not Path("exp/report/tables/perceptual.tsv").exists()


def word_report(toy):
    cli(
        "decode",
        "--model",
        toy / "mono",
        "--word-ins-penalty",
        -90,
        toy / "mono/graph",
        toy / "test",
        "exp/mono/decode",
    )
    shutil.copy(toy / "mono/log_likelihood.tsv", "exp/mono")
    return cli("report", ".", "exp", "exp/mono/decode")


def test_a_run_of_words_ends_with_a_page_and_a_second_imports_nothing(toy):
    assert "page in exp" in redone(word_report(toy))
    assert {path.name for path in Path("exp/report/figures").iterdir()} == {
        "accuracy.pdf",
        "training.pdf",
    }
    assert "data:audio/wav" in Path("exp/report.html").read_text()
    code = (
        "import sys; from icefall_ext.commands.main import dispatch; "
        "dispatch('report . exp exp/mono/decode'.split()); sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], env={"PYTHONPATH": ROOT}).returncode == 0
    code = (
        "import sys; from icefall_ext.commands.main import dispatch; "
        "dispatch('report --force true . exp exp/mono/decode'.split()); "
        "sys.exit(bool({'pandas', 'scipy.stats'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code], env={"PYTHONPATH": ROOT}).returncode == 0
    heard = write("heard.csv", "presented,response\na,a\n")
    assert "closed set" in refused("report", "--listeners", heard, ".", "exp", "exp/mono/decode")
    assert Path("exp/report.html").exists()


@pytest.mark.slow
def test_the_page_in_chromium(page):  # noqa: F811
    analysed()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := Path("out/report.html").absolute().as_uri())
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [address]
    assert page.inner_text("h1") == NAME
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    left, right = page.locator(".side").nth(0), page.locator(".side").nth(1)
    assert left.locator("option:checked").inner_text().startswith("listeners")
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    before = right.locator(".choice:visible").inner_text()
    right.locator("select").select_option(index=1)
    assert right.locator(".choice:visible").inner_text() != before
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.slow
def test_the_worst_errors_play_in_chromium(page, toy):  # noqa: F811
    word_report(toy)
    page.goto(Path("exp/report.html").absolute().as_uri())
    page.click("h1")
    page.evaluate("Object.assign(document.querySelector('audio'), {muted: true}).play()")
    page.wait_for_function("document.querySelector('audio').currentTime > 0")
    assert page.locator("article").first.locator(".wrong").count() > 0


@pytest.mark.slow
@pytest.mark.shared
def test_hillenbrands_listeners_on_the_recipes_page():
    run = ("egs/hillenbrand/run.sh", "--work-dir")
    shell(*run, "work", "--corpus", SHARED / "data/hillenbrand", "--systems", "mono")
    everyone = tables_of(listeners=["work/data/votes.tsv"])["accuracy"].where()[0]
    tested = rows("work/exp/report/tables/accuracy.tsv")[0]
    assert [f"{float(row['accuracy']):.1f}" for row in (everyone, tested)] == ["94.6", "95.5"]
    Path("work").rename("it's moved")
    assert redone(shell(*run, "it's moved")) == []


def test_a_recipe_adds_its_own_sections(closed_set):
    shutil.copytree(closed_set, ".", dirs_exist_ok=True)
    report = ("report", "--additions", "own", ".", "exp", "exp/mono/decode")
    assert "has no additions.json" in refused(*report)
    picture = Canvas(Path("own", FIGURES), False).save(panels(1)[0], "ranks", "Of each query.")
    rates = Table("rates", "Top rates", ["method", "top_1"], [[NAME, 46.25], ["b", np.nan]])
    write_additions(Path("own"), [Addition("Retrieval", [], [picture], [rates], printed=True)])
    assert "Top rates" in cli(*report)
    html = Path("exp/report.html").read_text()
    assert html.index("<h2>Accuracy") < html.index("<h2>Retrieval") < html.index("Of each query.")
    assert Path("exp/report/figures/ranks.pdf").read_bytes().startswith(b"%PDF")
    assert [row["top_1"] for row in rows("exp/report/tables/rates.tsv")] == ["46.25", ""]
    assert redone(cli(*report)) == []


def test_the_page_says_when_a_kind_has_too_many_symbols():
    lines = "".join(f"w{n},w{n}\n" for n in range(65))
    cli("analyse", "out", write("t.csv", f"presented,response\n{lines}"))
    assert "no confusion matrices" in Path("out/report.html").read_text()
