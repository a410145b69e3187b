"""The listening test in real Chromium."""

import numpy as np
import pytest
import soundfile

from icefall_ext.listening.layouts import read_labels
from icefall_ext.listening.options import LAYOUT_TABLES
from tests.browser import chromium, page  # noqa: F401
from tests.listening_support import (
    WORDS,
    prepare,
    serving,
    write_tones,
)
from tests.support import rows, write

pytestmark = pytest.mark.slow

# Notes the pitch, level and looping of all that the page starts to play.
EAR = """
window.sounds = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function () {
  const x = this.buffer.getChannelData(0);
  const crossings = x.filter((value, n) => n && value > 0 && x[n - 1] <= 0).length;
  const sound = { hertz: crossings / this.buffer.duration, loop: this.loop, ended: false };
  sound.level = 10 * Math.log10(x.reduce((sum, value) => sum + value * value, 0) / x.length);
  this.addEventListener("ended", () => (sound.ended = true));
  sounds.push(sound);
  start.call(this);
};
"""


@pytest.fixture
def tab(page):  # noqa: F811
    page.context.add_init_script(EAR)
    return page


def heard(tab):
    tab.wait_for_selector("#choices button:enabled")
    return list(WORDS)[round((tab.evaluate("sounds.at(-1).hertz") - 200) / 100)]


def answer(tab, right=True):
    word = heard(tab)
    if not right:
        word = next(other for other in WORDS if other != word)
    tab.locator("#choices").get_by_text(word).click()


def proceed(tab, title):
    tab.get_by_role("heading", name=title).wait_for()
    text = tab.inner_text("#text")
    tab.keyboard.press("Enter")
    return text


def test_a_whole_session(tab):
    write_tones("warm", dict(list(WORDS.items())[:3]), seconds=0.1)
    for name in ("a", "b"):
        write_tones(name, seconds=0.1)
    prepare("--practice", "warm", "--break-every", 3, "a", "b")
    requested = set()
    tab.on("request", lambda request: requested.add(request.url))
    with serving() as client:
        tab.goto(client.url)
        with tab.expect_response("**/calibration"):
            tab.click("#calibrate")
        tab.evaluate("async () => { while (!sounds[0]) await new Promise(requestAnimationFrame) }")
        tab.click("#proceed")
        for right, title, score in [(False, "One more", "0%"), (True, "Practice passed", "100%")]:
            for _ in range(3):
                answer(tab, right)
            assert f"identified {score}" in proceed(tab, title)
        for count, title in [
            (3, "Time for a break"),
            (1, "End of block 1"),
            (3, "break"),
            (1, "Finished"),
        ]:
            for _ in range(count):
                answer(tab)
            proceed(tab, title)
    sounds = tab.evaluate("sounds")
    assert [(s["loop"], s["ended"]) for s in sounds] == [(True, True)] + [(False, True)] * 14
    assert np.allclose([sound["level"] for sound in sounds], -30, atol=0.3)
    table = rows("test/trials.tsv")
    assert [row["response"] == row["presented"] for row in table] == [True] * 8
    assert all(float(row["response_time"]) >= 0 for row in table)
    paths = {"", "test.css", "test.js", "state", "calibration", "play", "respond"}
    assert requested == {client.url + path for path in paths}


def test_a_closed_tab_resumes_without_a_replay(tab):
    write_tones("a", seconds=0.1)
    prepare("a")
    with serving() as client:
        tab.goto(client.url)
        proceed(tab, "Listening test")
        answer(tab)
        word = heard(tab)
        tab.close()
        tab = tab.context.new_page()
        tab.goto(client.url)
        assert "where you stopped" in proceed(tab, "Listening test")
        tab.get_by_text("cannot be repeated").wait_for()
        assert tab.evaluate("sounds") == []
        tab.locator("#choices").get_by_text(word).click()
        heard(tab)
        tab.reload()
        proceed(tab, "Listening test")
        tab.click("#unheard")
        heard(tab)
    with serving(port=client.port):
        answer(tab)
        proceed(tab, "Interrupted")
        proceed(tab, "Listening test")
        tab.get_by_text("cannot be repeated").wait_for()
        answer(tab)
        proceed(tab, "Finished")
    found = [
        (r["trial"], r["interrupted"], r["response"] == r["presented"])
        for r in rows("test/trials.tsv")
    ]
    assert found == [("1", "false", True), ("2", "true", True), ("4", "true", True)]


def test_a_response_waits_until_it_is_saved(tab):
    write_tones("a", seconds=0.1)
    prepare("a")
    with serving() as client:
        tab.goto(client.url)
        proceed(tab, "Listening test")
        tab.route("**/respond", lambda route: route.abort())
        answer(tab)
        tab.get_by_text("not saved yet").wait_for()
        assert (len(tab.evaluate("sounds")), rows("test/trials.tsv")) == (1, [])
        tab.unroute("**/respond")
        heard(tab)
        assert len(rows("test/trials.tsv")) == 1


def test_the_challenges_layout_by_keyboard(tab):
    consonants = read_labels(LAYOUT_TABLES["consonant-challenge"])
    write_tones("a", {f"a{consonant}a": consonant for consonant in consonants})
    prepare("a")
    with serving() as client:
        tab.goto(client.url)
        proceed(tab, "Listening test")
        for keys in ("s", "s h", "b j", "ArrowRight ArrowRight ArrowDown", "c Escape"):
            tab.wait_for_selector("#choices button:enabled")
            for key in [*keys.split(), "Enter"]:
                tab.keyboard.press(key)
        tab.get_by_role("heading", name="Paused").wait_for()
        assert len(tab.evaluate("sounds")) == 5
    assert [row["response"] for row in rows("test/trials.tsv")] == ["s", "sh", "dj", "k", "ch"]


def test_users_text_stays_text_and_early_keys_do_nothing(tab):
    markup = "<img src=x onerror=alert(1)> & <i>"
    write_tones("a", {"aba": "b", "ada": "d"})
    for path in ("a/a-0-0.wav", "a/a-1-0.wav"):
        soundfile.write(path, np.tile(soundfile.read(path)[0], 60), 8000)
    write("labels.csv", f"response,label,example\nd,{markup},{markup}\nb,ʃ,\n")
    write("hello.txt", markup)
    prepare("--layout", "fixed", "--labels", "labels.csv", "--instructions", "hello.txt", "a")
    with serving() as client:
        tab.goto(client.url)
        with tab.expect_response("**/play"):
            assert proceed(tab, "Listening test") == markup
        tab.keyboard.type("1\n")
        tab.wait_for_selector("#choices button:enabled")
        assert rows("test/trials.tsv") == []
        assert tab.locator("#choices b").all_inner_texts() == [markup, "ʃ"]
        assert tab.locator("img, i").count() == 0
        with tab.expect_response("**/respond"):
            tab.keyboard.type("2\n")
    assert rows("test/trials.tsv")[0]["response"] == "b"
