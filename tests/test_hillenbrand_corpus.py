from pathlib import Path

import pytest

from icefall_ext.corpora.hillenbrand.corpus import VOWELS
from icefall_ext.data.facts import CorpusFacts
from tests.corpus_support import by_id, contents, lines, serving, tone, zipped
from tests.support import SHARED, cli, refused, write

TALKERS = {"men": ["m01", "m03"], "women": ["w02"], "kids": ["b01", "g06"]}


def write_corpus(root="corpus"):
    votes, times = ["col1 = Filename", "Filename %ID iy ih"], ["File Start End"]
    for folder, talkers in TALKERS.items():
        for talker in talkers:
            for place, vowel in enumerate(VOWELS):
                write(f"{root}/{folder}/{talker}{vowel}.wav", tone(0.4, 16000))
                heard = [0] * 12
                heard[place], heard[place - 1] = (15, 5) if talker == "m03" else (20, 0)
                votes.append(f"{talker}{vowel}.w 0.0 {' '.join(map(str, heard))} {vowel} *")
                times.append(f"{talker}{vowel} 100.0 450.0 200.0 200.0")
    write(f"{root}/iddata.dat", "\r\n".join(votes))
    write(f"{root}/timedata.dat", "\r\n".join(times))


def prepare(corpus="corpus"):
    return cli("check-hillenbrand", corpus, "data") + cli("prepare-hillenbrand", corpus, "data")


def test_unpacked_layout():
    write_corpus()
    Path("corpus/men/m03ei.wav").rename("corpus/men/M03EY.WAV")
    write("corpus/men/._m03ae.wav", "")
    before = contents("corpus")
    assert "This copy has 24 utterances in test and 36 utterances in train" in prepare()
    test = by_id("data/test")
    assert {u.speaker: u.gender for u in test.values()} == {"m03": "m", "g06": "f"}
    assert test["m03ei"].text == "hayed"
    expected = {"closed_set": "h_d", "target": "ei", "kind": "vowel", "group": "man"}
    assert test["m03ei"].conditions == expected
    assert lines("data/listeners.tsv") == ["test\taccuracy", "test\t87.50"]
    assert "m03ei 1 0.1000 0.3000 ei" in lines("data/local/phones.ctm")
    assert "h_d\twhod\tuw" in lines("data/local/closed_sets.tsv")
    assert "heard h er d" in lines("data/local/dict/lexicon.txt")
    assert not CorpusFacts.read(Path("data")).published_counts
    assert contents("corpus") == before


def test_download_of_nested_archives():
    write_corpus("source")
    members = {f"{name}.zip": zipped("inner.zip", contents(f"source/{name}")) for name in TALKERS}
    members["iddata.dat"] = Path("source/iddata.dat").read_bytes()
    zipped("served/all.zip", members)
    with serving("served") as url:
        assert "404" in refused("download-hillenbrand", "--url", f"{url}/none.zip", "corpus")
        cli("download-hillenbrand", "--url", f"{url}/all.zip", "corpus")
    for corpus in ("corpus", "corpus/h95-alldata.zip"):
        prepare(corpus)
        assert len(by_id("data/train")) == 36
        assert prepare(corpus).count("up to date") == 2
    assert not Path("data/local/phones.ctm").exists()


def test_every_problem_is_listed_and_results_stay():
    write_corpus()
    prepare()
    write("corpus/men/m01ae.wav", tone(0.4, 16000)[:2000])
    write("corpus/men/m01ah.wav", tone(0.4, 8000))
    write("corpus/men/m01xx.wav", tone(0.4, 16000))
    write("corpus/men/m01aw.wav", tone(0, 16000))
    write("corpus/timedata.dat", "m03ae 100 soon")
    write("corpus/iddata.dat", "m03ae.w 95.0 1 2")
    message = refused("check-hillenbrand", "corpus", "data")
    for expected in ("truncated", "8000 Hz", "m01xx", "no samples", "'soon'", "iddata.dat:1"):
        assert expected in message
    assert len(by_id("data/train")) == 36


def test_no_listeners_score_from_part_of_the_votes():
    write_corpus()
    prepare()
    write("corpus/iddata.dat", "\n".join(lines("corpus/iddata.dat")[:-1]))
    assert "No listeners' score" in prepare()
    assert not Path("data/listeners.tsv").exists()


def test_wrong_folders_and_order():
    write("other/notes.txt", "")
    assert "from notes.txt" in refused("check-hillenbrand", "other", "data")
    assert "does not exist" in refused("check-hillenbrand", "absent", "data")
    assert "only read" in refused("check-hillenbrand", "other", "other/data")
    assert "check-hillenbrand first" in refused("prepare-hillenbrand", "other", "data")


@pytest.mark.shared
def test_real_corpus():
    prepare(SHARED / "data/hillenbrand")
    assert len(by_id("data/test")) == 516
    assert round(float(lines("data/listeners.tsv")[1].split()[1]), 1) == 95.5
    assert CorpusFacts.read(Path("data")).published_counts
