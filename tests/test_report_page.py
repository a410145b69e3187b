"""The report as readers meet it in Chromium: mailed alone, on a phone and on paper."""

import shutil
from itertools import pairwise, product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from icefall_ext.report.canvas import Canvas
from icefall_ext.scoring.trials import write_trial_table
from tests.browser import chromium, page  # noqa: F401
from tests.support import cli, rows

pytestmark = pytest.mark.slow
WORDS = "down eight five four go left nine no off one right seven six stop three two up yes".split()
A4_WIDTH = 688  # CSS pixels between the margins

# The height on the screen of the smallest text, in the page and inside its figures.
SMALLEST_TEXT = """async () => {
  const shown = [...document.body.querySelectorAll("*")].filter(one => one.checkVisibility());
  const sizes = shown.map(one => parseFloat(getComputedStyle(one).fontSize));
  for (const image of document.querySelectorAll("figure img")) {
    const svg = atob(image.currentSrc.split(",")[1]);
    const scale = image.width / parseFloat(svg.match(/viewBox="0 0 ([\\d.]+)/)[1]);
    const fonts = [...svg.matchAll(/font(?:-size)?: [^;"]*?([\\d.]+)px/g)];
    sizes.push(fonts.length ? scale * Math.min(...fonts.map(found => found[1])) : 0);
  }
  return Math.min(...sizes);
}"""


@pytest.fixture(scope="module")
def mailed(tmp_path_factory):
    """A page alone, on three systems at 18 SNRs, which make more choices and columns than fit."""
    folder, rng, trials = tmp_path_factory.mktemp("mailed"), np.random.default_rng(0), []
    names = ["mono", "tri1", "=a system with a very long name/of-a-model-from-the-hub"]
    for name, snr, speaker, word in product(names, range(-8, 10), range(5), WORDS):
        said = word if rng.random() < 0.5 + snr / 20 else rng.choice(WORDS)
        trial = {"responder": name, "snr": str(snr), "speaker": f"s{speaker}", "presented": word}
        trials.append(trial | {"response": said, "utterance": f"{speaker}{word}{snr}"})
    trials += [t | {"role": "listener"} for t in trials[: 5 * len(WORDS)]]
    write_trial_table(folder / "t.tsv", trials)
    cli("analyse", folder / "out", folder / "t.tsv")
    return Path(shutil.copy(folder / "out/report.html", folder / "alone.html"))


def downloaded(tab, link):
    with tab.expect_download() as download:
        link.click()
    return Path(download.value.path())


def test_downloads_are_what_the_screen_shows(page, mailed):  # noqa: F811
    page.goto(mailed.as_uri())
    assert page.locator("#table-ranking").bounding_box()["y"] < 600
    figure = page.locator(".comparison").first
    pdf = figure.get_by_role("link", name="PDF")
    assert downloaded(page, pdf).read_bytes().startswith(b"%PDF")
    assert (
        figure.locator("select").first.locator("option").count() == 1 + 3 * 18 + 3
    )  # 3 on its tokens
    titles = ["tri1, 9 dB", "mono, 0 dB"]
    for side, title in enumerate(titles):
        figure.locator("select").nth(side).select_option(label=title)
    assert pdf.count() == 0
    screen = [
        side.locator("tr th ~ td").all_inner_texts() for side in figure.locator(".side").all()
    ]
    table = rows(downloaded(page, figure.get_by_role("link", name="TSV")))
    svg = ElementTree.parse(downloaded(page, figure.get_by_role("link", name="SVG")))
    cells = [text for text in svg.iter() if text.tag.endswith("text") and text.get("fill")]
    assert [c.text for c in cells if "%" not in c.text] == list(filter(None, screen[0] + screen[1]))
    assert set(titles) | {"0%", "100%"} <= {element.text for element in svg.iter()}
    exact = rows(mailed.parent / "out/report/tables/confusions.tsv")
    for title, shown in zip(titles, screen, strict=True):
        own = [row for row in table if row["side"] == title]
        assert [row["percent"] for row in own] == [cell or "0" for cell in shown]
        found = {(r["presented"], r["response"]): r["percent"] for r in own if r["percent"] != "0"}
        assert found == {
            (row["presented"], row["response"]): row["percent"]
            for row in exact
            if f"{row['system']}, {row['condition']} dB" == title
        }
    ranking = downloaded(page, page.locator("header").get_by_role("link", name="TSV"))
    assert ranking.read_bytes() == (mailed.parent / "out/report/tables/ranking.tsv").read_bytes()


def test_nothing_overflows_or_stays_folded_on_a4(page, mailed):  # noqa: F811
    page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    page.goto(mailed.as_uri())
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    faults = page.eval_on_selector_all(
        "table, img, pre, p:not(.hint, .file-only), .scroll",
        """all => all.filter(one => !one.checkVisibility()
          || one.getBoundingClientRect().right > innerWidth + 0.5
          || one.scrollWidth > one.clientWidth + 1
          || one.matches(".scroll") && getComputedStyle(one).overflow !== "visible"
        ).map(one => one.outerHTML.slice(0, 100))""",
    )
    assert faults == []
    assert page.locator(".heat").first.evaluate("e => getComputedStyle(e).breakInside") == "avoid"
    assert page.locator("th:visible", has_text="9 dB").count() == 1


def test_the_page_is_legible_on_a_phone(page, mailed):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(mailed.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(SMALLEST_TEXT) >= 10
    cut = page.eval_on_selector_all(
        ".scroll:not(details *)",
        """all => all.filter(box => box.scrollWidth > box.clientWidth + 1).map(box => {
          box.scrollLeft = 1000;
          const first = box.querySelector("tr:last-child > *").getBoundingClientRect();
          return [box.previousSibling.textContent, first.left - box.getBoundingClientRect().left];
        })""",
    )
    assert cut and all("sideways" in hint and abs(left) <= 1 for hint, left in cut)
    heads = [head.bounding_box() for head in page.locator(".heat").first.locator("th span").all()]
    assert all(a["x"] + a["width"] <= b["x"] for a, b in pairwise(heads))


def test_twelve_systems_have_twelve_colours():
    canvas = Canvas(Path(), False)
    assert len({canvas.style(f"system {n}")["color"] for n in range(12)}) == 12
