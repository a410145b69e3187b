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
    tab.wait_for_function("() => !document.getElementById('proceed').disabled")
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
        proceed(tab, "Finished")
    found = [
        (r["trial"], r["interrupted"], r["response"] == r["presented"])
        for r in rows("test/trials.tsv")
    ]
    assert found == [("1", "false", True), ("2", "true", True), ("4", "false", True)]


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
        proceed(tab, "Paused")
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


def answers():
    return [(r["trial"], r["response"] == r["presented"]) for r in rows("test/trials.tsv")]


def prepare_with_practice():
    write_tones("warm", {"assa": "s"}, seconds=0.1)
    write_tones("a", seconds=0.1)
    prepare("--practice", "warm", "a")


def pass_practice(tab):
    proceed(tab, "Listening test")
    answer(tab)
    proceed(tab, "Practice passed")


def test_no_question_is_about_a_sound_from_before_a_new_practice_round(tab):
    prepare_with_practice()
    with serving() as client:
        tab.goto(client.url)
        pass_practice(tab)
        heard(tab)
    with serving(port=client.port, practise_again=True):
        tab.reload()
        pass_practice(tab)
        heard(tab)
        assert tab.inner_text("#prompt") == "What did you hear?"
        with tab.expect_response("**/respond"):
            answer(tab)
    assert answers() == [("2", True)]


@pytest.mark.parametrize("loss", ["a minute passes", "another browser", "calibration"])
def test_a_sound_that_was_not_just_heard_gets_no_answer(tab, loss):
    write_tones("a", seconds=0.1)
    prepare("a")
    with serving() as client:
        tab.goto(client.url)
        proceed(tab, "Listening test")
        heard(tab)
        if loss == "a minute passes":
            tab.evaluate("() => { const now = Date.now; Date.now = () => now() + 61000 }")
            answer(tab)
        else:
            if loss == "another browser":
                tab.evaluate("localStorage.clear()")
            tab.reload()
            if loss == "calibration":
                tab.click("#calibrate")
                tab.wait_for_function("() => sounds.length")
            proceed(tab, "Listening test")
        tab.get_by_role("heading", name="One sound is skipped").wait_for()
        assert (client.state["trial"], answers()) == (2, [])


def test_a_double_click_or_enter_ends_one_screen_and_the_practice_result_is_seen(tab):
    prepare_with_practice()
    with serving() as client:
        tab.goto(client.url)
        proceed(tab, "Listening test")
        word = heard(tab)
        tab.locator("#choices button", has_text=word).focus()
        # The page itself times the second press, as the test may be slow.
        twice = """async (next) => {
          document.activeElement.click();
          const wait = (ms) => new Promise(resolve => setTimeout(resolve, ms));
          while (!document.querySelector(next)?.checkVisibility()) await wait(0);
          await wait(150);
          document.querySelector(next).click();
        }"""
        tab.evaluate(twice, "#proceed")
        assert tab.inner_text("#title") == "Practice passed" and tab.is_visible("#title")
        tab.reload()
        proceed(tab, "Listening test")
        assert "100%" in proceed(tab, "Practice passed")
        heard(tab)
        tab.reload()
        tab.wait_for_selector("#proceed:focus")
        tab.evaluate(twice, "#choices button")
        tab.wait_for_selector("#choices button:enabled")
        assert (client.state["trial"], answers()) == (1, [])


def test_an_unsaved_answer_outlasts_restarts_another_listener_and_a_closed_tab(tab):
    prepare_with_practice()
    with serving() as client:
        tab.goto(client.url)
        pass_practice(tab)
        heard(tab)
    answer(tab)
    tab.get_by_text("not saved yet").wait_for()
    with serving(port=client.port):
        proceed(tab, "Paused")
        assert answers() == [("1", True)]
        heard(tab)
    answer(tab)
    with serving("bob", port=client.port):
        tab.get_by_role("heading", name="Interrupted").wait_for()
    tab.close()
    with serving(port=client.port, practise_again=True):
        tab = tab.context.new_page()
        tab.goto(client.url)
        assert "practice round" in proceed(tab, "Listening test")
    assert answers() == [("1", True), ("2", True)]


def test_a_hung_server_is_named_and_loses_neither_sound_nor_answer(tab):
    write_tones("a", seconds=0.1)
    prepare("a")
    held = []
    with serving() as client:
        tab.goto(client.url)
        tab.route("**/play", lambda route: held.append(route))
        proceed(tab, "Listening test")
        tab.get_by_text("does not respond").wait_for()
        held[0].fetch()  # The server hands out the sound, which never arrives.
        held.pop().abort()
        tab.unroute("**/play")
        tab.route("**/respond", lambda route: held.append(route))
        proceed(tab, "Interrupted")
        proceed(tab, "Listening test")
        answer(tab)
        tab.get_by_text("not saved yet").wait_for()
        held.pop().continue_()
        tab.get_by_role("heading", name="Paused").wait_for()
        assert (answers(), len(tab.evaluate("sounds"))) == ([("1", True)], 1)
        assert tab.is_hidden("#trouble")


def test_the_welcome_starts_at_its_top_and_explains_the_calibration(tab):
    write_tones("a")
    prepare("--instructions", write("long.txt", "Please listen.\n" * 100), "a")
    with serving() as client:
        tab.goto(client.url)
        tab.wait_for_selector("#proceed:focus")
        assert tab.evaluate("scrollY") == 0
        assert "setting the volume" in tab.inner_text("#volume")
    tab.click("#calibrate")
    tab.get_by_text("calibration sound cannot be played").wait_for()


@pytest.mark.parametrize("layout", ["consonant-challenge", "fixed"])
def test_the_buttons_fit_a_phone(tab, layout):
    consonants = read_labels(LAYOUT_TABLES["consonant-challenge"])
    words = {f"a{consonant}a": consonant for consonant in consonants}
    write_tones("a", words if layout != "fixed" else {f"seventeen{n}": f"{n}" for n in range(12)})
    prepare("--layout", layout, "a")
    tab.set_viewport_size({"width": 390, "height": 760})
    with serving() as client:
        tab.goto(client.url)
        proceed(tab, "Listening test")
        tab.wait_for_selector("#choices button:enabled")
        texts = tab.eval_on_selector_all(
            "#choices b, #choices small",
            """all => all.map(text => {
              const range = new Range(), box = text.parentNode.getBoundingClientRect();
              range.selectNodeContents(text);
              const [line, ...more] = range.getClientRects();
              const inside = line.left >= box.left && line.right <= box.right;
              const onScreen = box.right <= innerWidth && box.bottom <= innerHeight;
              const size = parseFloat(getComputedStyle(text).fontSize);
              return [size, inside && onScreen && !more.length];
            })""",
        )
    assert texts and all(size >= 13 and is_whole for size, is_whole in texts)
