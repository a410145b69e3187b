"""Listening tests without a browser: preparation, procedure, server and stored responses."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.corpora.consonant_challenge.layout import ITEMS
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.listening.plan import Plan
from icefall_ext.listening.session import Session
from icefall_ext.pipeline.sheets import of_text_cell
from icefall_ext.pipeline.tables import read_rows
from tests.listening_support import (
    RATE,
    WORDS,
    Client,
    prepare,
    serving,
    write_tones,
)
from tests.support import ROOT, cli, redone, refused, rows, write

JOURNAL = Path("test/responses/ann.jsonl")


@pytest.fixture
def tones():
    write_tones("quiet")
    prepare("quiet")


def level(name):
    return 10 * np.log10(np.mean(soundfile.read(f"test/{name}.wav")[0] ** 2, axis=0))


def test_every_response_is_in_the_table_before_the_next_trial():
    write_tones("quiet")
    write_tones("noisy", snr=["-5"], block=["x"])
    prepare("quiet", "noisy")
    with serving() as client:
        assert rows("test/trials.tsv") == []
        for count in range(1, 9):
            heard = client.answer(right=count <= 6)
            table = rows("test/trials.tsv")
            assert (len(table), table[-1]["presented"]) == (count, WORDS[heard])
        assert client.state["phase"] == "done"
    assert list(table[0])[:4] == ["responder", "utterance", "presented", "response"]
    assert [row["presented"] == row["response"] for row in table] == [True] * 6 + [False] * 2
    assert [(r["block"], r["snr"], r["stimulus_block"], r["signal"]) for r in table[3:5]] == [
        ("quiet", "clean", "", "original"),
        ("noisy", "-5", "x", "original"),
    ]
    assert {(row["responder"], row["response_time"]) for row in table} == {("ann", "0.250")}
    assert re.search(r"ann +done +8 +0 +8 +75.0%", cli("collect-responses", "test"))


def test_stimuli_are_the_recipes_mixtures():
    write_tones("quiet")
    cli("add-noise", "--snrs", "0", "--snr-rule", "file", "--noise-seconds", 1, "quiet", "noisy")
    prepare("--scaling", "none", "noisy")
    for number, utterance in enumerate(read_data_dir(Path("noisy"))):
        stored = soundfile.read(f"test/stimuli/{number}.wav", dtype="float32")[0]
        assert np.array_equal(stored, load_samples(utterance) / FULL_SCALE)


def test_levels_match_the_calibration_signal(tones):
    assert [level(n) for n in ("stimuli/0", "stimuli/3", "calibration")] == pytest.approx(
        [-30] * 3, abs=0.01
    )
    prepare("--scaling", "common", "--level", -20, "--calibration", "tone", "quiet")
    levels = np.array([level(f"stimuli/{n}") for n in range(4)])
    assert levels[3] - levels[0] == pytest.approx(20 * np.log10(4), abs=0.01)
    assert 10 * np.log10(np.mean(10 ** (levels / 10))) == pytest.approx(-20, abs=0.01)
    tone = soundfile.read("test/calibration.wav")[0]
    assert np.abs(np.fft.rfft(tone[:RATE])).argmax() == 1000
    assert level("calibration") == pytest.approx(-20, abs=0.01)


def test_clipping_is_refused_with_a_level_that_fits(tones):
    before = Path("test/stimuli/0.wav").read_bytes()
    advice = re.search(
        r"Give --level (-\d+)",
        refused("prepare-listening-test", "--level", -1, "sets.tsv", "quiet", "test"),
    )
    assert Path("test/stimuli/0.wav").read_bytes() == before
    assert redone(prepare("--level", advice[1], "quiet"))


def test_the_headphone_filter_shapes_each_ear_of_stimuli_and_calibration(tones):
    soundfile.write("ears.wav", [[0.5, 0], [0, 0.25]], 48_000, "FLOAT")
    prepare("--headphone-filter", "ears.wav", "quiet")
    assert soundfile.info("test/stimuli/0.wav").samplerate == 48_000
    for name in ("stimuli/0", "calibration"):
        assert level(name) == pytest.approx([-36.02, -42.04], abs=0.1)


def test_order_is_random_within_ordered_blocks():
    write_tones("all", takes=10, snr=["clean", "0", "-10", "-5"])
    prepare("--block-by", "snr", "--shuffle-blocks-from", 2, "all")
    plan = Plan.read(Path("test"))
    assert plan.blocks == ["all/-10", "all/-5", "all/0", "all/clean"]
    orders = [[p.stimulus for p in Session(plan, f"l{n}").order] for n in range(30)]
    assert len(set(map(tuple, orders))) == 30
    assert all(sorted(order) == list(range(40)) for order in orders)
    blocks = np.array([[plan.stimuli[n].block for n in order] for order in orders]).reshape(
        30, 4, 10
    )
    assert (blocks == blocks[:, :, :1]).all() and (blocks[:, 0] == 1).all()
    assert set(blocks[:, 1, 0]) == {2, 3, 4}


def test_breaks_fall_inside_and_between_blocks():
    write_tones("a")
    write_tones("b")
    prepare("--break-every", 3, "a", "b")
    with serving() as client:
        rests = [(client.state["rest"], client.answer())[0] for _ in range(8)]
    assert rests == [True, False, False, True] * 2


def test_practice_repeats_until_the_pass_mark_and_stays_out_of_the_table():
    write_tones("warm")
    write_tones("quiet")
    prepare("--practice", "warm", "--pass-mark", 75, "--practice-attempts", 2, "quiet")
    for name, rounds, phase in [("ann", [2, 3], "test"), ("bob", [2, 1], "failed")]:
        with serving(name) as client:
            for correct in rounds:
                for trial in range(4):
                    assert client.state["phase"] == "practice"
                    assert not trial or client.state["score"] is None
                    client.answer(right=trial < correct)
                assert client.state["score"] == 25 * correct
            assert client.state["phase"] == phase
    with serving("bob") as client:
        assert client.send("/play")[0] == 409
    assert rows("test/trials.tsv") == []
    assert re.search(r"bob +failed +50.0%, 25.0%", cli("collect-responses", "test"))
    assert "4 tokens of the practice round" in cli(
        "prepare-listening-test", "--practice", "quiet", "sets.tsv", "quiet", "other"
    )


def test_nothing_but_the_sound_depends_on_the_answer():
    write_tones("secret", takes=20, target=["hidden"])
    prepare("secret")
    plan, places = Plan.read(Path("test")), Counter()
    with serving() as client:
        for _ in plan.stimuli:
            labels = [button["label"] for button in client.state["buttons"]]
            places[labels.index(client.answer())] += 1
        assert not re.search(rb"secret|hidden|stimul|presented", b"".join(client.received))
        for path in ("/test.json", "/stimuli/0.wav", "/trials.tsv", "/../test.json", "/play"):
            assert client.request(path)[0] == 404
    assert len(places) == 4 and max(places.values()) < 35

    # A twin test, whose every trial has another answer, looks the same.
    views = []
    for name, words in [("one", WORDS), ("two", dict(reversed(WORDS.items())))]:
        write_tones(name, words)
        cli("prepare-listening-test", "sets.tsv", name, f"{name}_test")
        with serving(directory=f"{name}_test") as client:
            views.append(
                [({**client.state, "ticket": 0}, client.answer(words=words)) for _ in words]
            )
    assert all(one[0] == two[0] and one[1] != two[1] for one, two in zip(*views, strict=True))


def test_a_sound_plays_once_and_takes_one_response_even_across_restarts(tones):
    with serving() as client:
        ticket = client.state["ticket"]
        assert client.send("/respond", choice=0, seconds=1)[0] == 409
        assert [client.send("/play")[0] for _ in range(2)] == [200, 409]
        for bad in ({"choice": 4}, {"choice": -1}, {"choice": "0"}, {"choice": 0, "seconds": "x"}):
            assert client.send("/respond", **bad)[0] == 400
    with serving() as client:
        assert client.state["played"] and client.send("/play")[0] == 409
        responses = [{"ticket": ticket, "choice": choice} for choice in (0, 0, 1)]
        assert [client.request("/respond", one)[0] for one in responses] == [200, 200, 409]
        client.send("/play")
        assert client.send("/respond", choice=None)[0] == 200
    assert [(r["interrupted"], r["response_time"]) for r in rows("test/trials.tsv")] == [
        ("true", "")
    ]
    assert re.search(r"ann +test +1 +1 +4", cli("collect-responses", "test"))


def test_only_the_page_that_asked_for_a_sound_gets_it_again(tones):
    with serving() as client:
        assert [client.send("/play", page=page)[0] for page in "aab"] == [200, 200, 409]
        ticket = client.state["ticket"]
    with serving("bob") as client:
        client.send("/play")
        assert client.request("/respond", {"ticket": ticket, "choice": 0})[0] == 409
    assert JOURNAL.read_text().count('"play"') == 1


def test_a_stored_answer_that_came_after_other_sounds_counts_as_unheard():
    write_tones("warm")
    write_tones("quiet")
    prepare("--practice", "warm", "--pass-mark", 0, "quiet")
    session = Session(Plan.read(Path("test")), "ann")

    def step(name):
        event = {"event": name, "stimulus": session.place.stimulus, "response": "s"}
        assert session.allows(event)
        session.apply(event)

    practice = ["play", "response"] * 4
    for name in [*practice, "play", "practice", *practice, "response", "play", "response"]:
        step(name)
    assert [answer["response"] for answer in session.answers] == [None, "s"]


@pytest.mark.parametrize("way", ["12", "24", "--per-spk true 1"])
def test_a_subset_of_a_closed_set_is_balanced(way):
    names = [f"s{speaker} w{word}" for speaker in range(10, 34) for word in range(10, 22)]
    for file, form in {"wav.scp": "a.wav", "text": "{1}", "utt2spk": "{0}"}.items():
        lines = [f"{{0}}-{{1}} {form}\n".format(*name.split()) for name in names]
        write(f"all/{file}", "".join(lines))
    *options, count = way.split()
    cli("subset-data-dir", *options, "all", count, "part")
    part = read_data_dir(Path("part"))
    assert list(Counter(u.text for u in part).values()) == [len(part) // 12] * 12
    assert len({u.speaker for u in part}) == len(part)


def test_practice_is_balanced_and_missing_responses_are_named():
    write_tones("warm", {"assa": "s"}, takes=6)
    write_tones("more")
    cli("combine-data", "both", "warm", "more")
    printed = prepare("--practice", "both", "warm")
    assert "5 of 10 tokens" in printed and "never presents 3 of the 4 responses: S, d, t" in printed
    with serving() as client:
        client.answer()
    assert re.search(r"ann +practice +1 of 5 answered", cli("collect-responses", "test"))


def test_foreign_hosts_and_origins_are_refused(tones):
    with serving() as client:
        play = {"ticket": client.state["ticket"]}
        for headers in (
            {"Host": "example.org"},
            {"Origin": "http://example.org"},
            {"Origin": "null"},
        ):
            assert client.request("/state", **headers)[0] == 403
            assert client.request("/play", play, **headers)[0] == 403
        assert client.request("/play", play, **{"Content-Type": "text/plain"})[0] == 400
        assert not client.state["played"]
        own = f"localhost:{client.port}"
        assert client.request("/play", play, Host=own, Origin=f"http://{own}")[0] == 200


def test_a_failed_write_or_a_torn_line_loses_nothing(tones, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    with serving() as client:
        client.answer()
        client.send("/play")
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            assert client.send("/respond", choice=0, seconds=1)[0] == 500
        assert client.state["trial"] == 2
        assert client.send("/respond", choice=0, seconds=1)[0] == 200
    write(JOURNAL, JOURNAL.read_bytes() + b'{"event": "pl')
    with serving() as client:
        client.answer()
    cli("collect-responses", "test")
    assert [row["trial"] for row in rows("test/trials.tsv")] == ["1", "2", "3"]


def test_listeners_side_by_side_share_the_table(tones):
    with serving("ann") as ann, serving("Jörg 2") as joerg:
        for client in (joerg, ann, joerg):
            client.answer()
        assert "another process is serving ann" in refused("listen", "--port", 0, "test", "ann")
        assert "is in use" in refused("listen", "--port", ann.port, "test", "bob")
    assert Counter(row["responder"] for row in rows("test/trials.tsv")) == {"ann": 1, "Jörg 2": 2}


def test_a_begun_test_outlives_an_upgrade(tones, monkeypatch):
    with serving() as client:
        client.answer()
    monkeypatch.setattr("icefall_ext.pipeline.code.code_digest", lambda _: "of other code")
    monkeypatch.setattr("icefall_ext.pipeline.step.__version__", "99.0")
    assert "kept, as listeners have begun" in prepare("quiet")
    again = ("prepare-listening-test", "sets.tsv", "quiet", "test")
    assert "other options" in refused(*again, "--seed", 1)
    assert "--force" in refused(*again, "--force")


def test_responses_are_never_parted_from_their_test(tones):
    with serving() as client:
        client.answer()
    assert not redone(prepare("quiet"))
    again = ("prepare-listening-test", "--seed", 1, "sets.tsv", "quiet")
    assert "listeners have begun" in refused(*again, "test")
    cli(*again, "other")
    shutil.copytree("test/responses", "other/responses")
    assert "answers another test" in refused("collect-responses", "other")
    for path in Path("test/stimuli").iterdir():
        write(path, path.read_bytes()[:-4])
    with serving() as client:
        assert client.send("/play") == (500, b"Internal Server Error")
        assert not client.state["played"]
    lines = JOURNAL.read_text().splitlines(keepends=True)
    write(JOURNAL, lines[0] + lines[2])
    assert "ann.jsonl:2: the line is damaged" in refused("collect-responses", "test")
    write(JOURNAL, lines[0].replace('"format_version": 1', '"format_version": 2'))
    assert "Upgrade" in refused("collect-responses", "test")


def test_formulas_stay_text_and_phonemes_stay_themselves():
    words = {"a": "@", "b": "@U", "c": "NA", "d": "{"}
    write_tones("quiet", words, note=["=1+1", "-2+3", "+5", "-7.5"])
    prepare("quiet")
    with serving() as client:
        for _ in words:
            client.answer(words=words)
    assert {row["note"] for row in rows("test/trials.tsv")} == {"'=1+1", "'-2+3", "+5", "-7.5"}
    read = read_rows(Path("test/trials.tsv"), ["response"])
    assert {of_text_cell(row["response"]) for row in read} == set(words.values())


def test_the_challenges_layout_has_one_button_for_each_consonant():
    write_tones("quiet", {"aba": "b"})
    sets = {"vcv": {item.word: item.consonant for item in ITEMS}}
    write("lang/closed_sets.json", json.dumps(sets))
    cli("prepare-listening-test", "lang", "quiet", "test")
    with serving() as client:
        buttons = client.state["buttons"]
    assert len(buttons) == 24
    assert buttons[6] == {"label": "J", "example": "Jar", "key": "J"}


def test_a_stand_in_is_called_synthetic():
    write_tones("quiet")
    CorpusFacts("ollo", synthetic=True).write(Path())
    prepare("quiet")
    with serving() as client:
        assert client.state["synthetic"]
        client.answer()
    assert rows("test/trials.tsv")[0]["corpus"] == "synthetic stand-in"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sets.tsv quiet", "one or more data directories"),
        ("sets.tsv quiet quiet", "is no listening test"),
        ("sets.tsv quiet exp", "has trials.tsv"),
        ("none.tsv quiet new", "none.tsv does not exist"),
        ("few.tsv quiet new", "outside their closed set"),
        ("--block-by style sets.tsv quiet new", "has no 'style'"),
        ("--shuffle-blocks-from 2 sets.tsv quiet new", "last block is number 1"),
        ("--labels few.tsv sets.tsv quiet new", "no label for these responses"),
        ("--layout round sets.tsv quiet new", "not one of auto, shuffled, fixed"),
        ("--layout consonant-challenge sets.tsv quiet new", "no label for these responses"),
        ("--headphone-filter sets.tsv sets.tsv quiet new", "not readable audio"),
        ("sets.tsv silent new", "silent-0-0: is digital silence"),
    ],
)
def test_bad_preparations_are_refused(arguments, message):
    write_tones("quiet")
    write_tones("silent")
    soundfile.write("silent/silent-0-0.wav", np.zeros(400), RATE)
    write("exp/trials.tsv", "a recipe's")
    write("few.tsv", "Closed Set;Word;Response;Label\r\na_a;assa;s;S\r\n")
    assert message in refused("prepare-listening-test", *arguments.split())
    assert not Path("new/test.json").exists()


def test_bad_sessions_are_refused(tones):
    with serving():
        pass
    for name, message in [("../x", "cannot name"), ("=1+1", "cannot name"), ("ANN", "Spell it so")]:
        assert message in refused("listen", "--port", 0, "test", name)
    assert "without --practice" in refused("listen", "--practise-again", "true", "test", "ann")
    assert "holds no listening test" in refused("listen", "quiet", "ann")
    Path("test/stimuli/2.wav").unlink()
    assert "stimuli/2.wav" in refused("listen", "test", "ann")


def test_responses_of_format_version_1_still_open():
    shutil.copytree(ROOT / "tests/data/listening_v1", "test")
    assert re.search(r"ann +test +50.0%, 100.0% +2 +1 +4 +50.0%", cli("collect-responses", "test"))
    found = [(r["utterance"], r["presented"], r["response"]) for r in rows("test/trials.tsv")]
    assert found == [("tones-1-0", "S", "S"), ("tones-0-1", "s", "S")]


@pytest.mark.slow
def test_the_command_survives_a_kill_and_offers_a_new_practice_round():
    write_tones("warm")
    write_tones("quiet")
    prepare("--practice", "warm", "quiet")
    code = (
        "from icefall_ext.commands.listening import listen; import pathlib, signal, sys; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        "listen(pathlib.Path('test'), 'ann', port=0, practise_again=sys.argv[1] == '1')"
    )
    for day, stop in enumerate([signal.SIGKILL, signal.SIGINT]):
        command, environment = [sys.executable, "-c", code, str(day)], {"PYTHONPATH": str(ROOT)}
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                assert process.stdout.readline() == f"ann has done {day} of 4 trials.\n"
                client = Client(int(re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1]))
                assert client.state["phase"] == "practice"
                for _ in range(5):
                    client.answer()
            finally:
                process.send_signal(stop)
            process.communicate()
    assert process.returncode == 0
    assert [row["trial"] for row in rows("test/trials.tsv")] == ["1", "2"]
