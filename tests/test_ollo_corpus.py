from collections import Counter
from itertools import product
from pathlib import Path
from statistics import fmean

import pytest

from icefall_ext.corpora.ollo import layout as ollo_layout
from icefall_ext.corpora.ollo import standin
from icefall_ext.corpora.ollo.layout import LOGATOMES, STYLES
from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.facts import CorpusFacts, mark_stand_in
from icefall_ext.lang.dictionary import Dictionary
from icefall_ext.pipeline.options import read_config
from icefall_ext.report.published import read_scores
from tests.corpus_support import by_id, contents, lines, tone, zipped
from tests.support import ROOT, cli, refused, write

SECONDS = [0.02, 0.05, 0.03, 0.03, 0.03, 0.03]


def add(name, seconds=0.5, folder="OLLO2.0_NO/S01F_NO", label=None):
    path = write(f"corpus/{folder}/{name}.wav", tone(seconds, 16000))
    if label:
        write(path.with_suffix(".label"), label)


def write_corpus(speakers, logatomes=(1, 71), repetitions=(1, 2), seconds=SECONDS):
    for number, logatome, v, n in product(speakers, logatomes, range(6), repetitions):
        speaker = f"S{number:02d}{standin.GENDERS[number - 1]}"
        folder = f"{speaker}_{standin.dialect_of(number)}"
        add(f"{speaker}_L{logatome:03d}_V{v + 1}_M1_N{n}_CS0", seconds[v], folder)


def prepare(*options, corpus="corpus"):
    return cli("check-ollo", *options, corpus, "data") + cli("prepare-ollo", corpus, "data")


def split(name, *options, fold="1"):
    cli("split-ollo", "--split", name, *options, "data/all", f"data/{name}")
    return [list(by_id(f"data/{name}/{fold}/{part}").values()) for part in ("train", "test")]


def values(utterances, field):
    return {utterance.field(field) for utterance in utterances}


def labels(*phones):
    return "".join(f"{k}000000 {k + 1}000000 {phone} -1.5\n" for k, phone in enumerate(phones))


def test_numbering_and_names():
    named = {1: "adda", 13: "ascha", 56: "ollo", 70: "ullu", 71: "dadd", 110: "pupp", 111: "dahd"}
    assert {n: LOGATOMES[n].word for n in (*named, 150)} == {**named, 150: "puhp"}
    assert len({logatome.word.lower() for logatome in LOGATOMES.values()}) == 150
    sizes = Counter(logatome.closed_set.lower() for logatome in LOGATOMES.values())
    assert sorted(sizes.values()) == [10] * 8 + [14] * 5


def test_fields_and_quirks():
    add("S01F_L140_V2_M1_N3_CS0")
    add("S01F_L140_V2_M2_N3_CS0")
    add("S01F_L013_V5_M1_N1_CS2")
    add("S01M_L001_V6_M1_N1_CS0")
    add("S01F_P024_V6_M1_N1_CS0")
    add("S21M_L001_V1_M1_N1_CS0", folder="OLLO2.0_BV/S21M")
    write("corpus/OLLO2.0_ORT.TXT", "Tür".encode("latin-1"))
    assert "This copy has 4 logatomes (3 NO, 1 BV)" in prepare()
    tokens = by_id("data/all")
    assert {(u.speaker, u.gender) for u in tokens.values()} == {("S01", "f"), ("S21", "m")}
    assert tokens["S01F_L140_V2_M1_N3_CS0"].text == "sohs"
    assert tokens["S01F_L140_V2_M1_N3_CS0"].conditions == {
        **{"closed_set": "s_s", "target": "o", "kind": "vowel", "outer_phoneme": "s"},
        **{"style": "slow", "dialect": "NO", "repetition": "3", "check_status": "0"},
    }
    prepare("--clean-only", "true")
    assert by_id("data/all").keys() == tokens.keys() - {"S01F_L013_V5_M1_N1_CS2"}
    prepare("--microphone", "2")
    assert list(by_id("data/all")) == ["S01F_L140_V2_M2_N3_CS0"]


def test_dictionaries_and_closed_sets():
    add("S01F_L001_V6_M1_N1_CS0")
    prepare()
    assert {"a_a\tascha\tS", "a_a\tassa\ts"} < set(lines("data/local/closed_sets.tsv"))
    pooled, baseline, variants = (
        Dictionary.read(Path(f"data/local/dict{name}")) for name in ("", "_baseline", "_variants")
    )
    assert len(pooled.nonsilence) == 24
    owners = {(phone, entry.phones[1]) for entry in baseline.entries for phone in entry.phones}
    assert len(owners) == len(baseline.silence + baseline.nonsilence) == 5 * 16 + 8 * 12
    assert {e.phones[1] for e in variants.entries if e.word == "dadd"} == {"a", "a:"}
    cli("prepare-lang", "data/local/dict_baseline", "", "tmp", "lang")


def test_labels_become_pooled_phones():
    add("S01F_L010_V6_M1_N1_CS0", 0.65, label=labels("<p:>", "?", "a", "t", "s", "@", "<p:>"))
    add("S01F_L140_V6_M1_N1_CS0", label=labels("z", "o:", "s"))
    add("S01F_L001_V6_M1_N1_CS0", label=labels("<p:>", "a", "d"))
    assert "1 label files are not three phones" in prepare()
    assert [line.split(maxsplit=2)[2] for line in lines("data/local/phones.ctm")] == [
        *("0.0000 0.1000 sil", "0.1000 0.2000 a", "0.3000 0.2000 ts", "0.5000 0.1000 a"),
        *("0.6000 0.0500 sil", "0.0000 0.1000 s", "0.1000 0.1000 o", "0.2000 0.1000 s"),
    ]
    spans = [u.conditions["speech"] for u in by_id("data/all").values()]
    assert spans == ["0.1000-0.3000", "0.1000-0.6000", "0.0000-0.3000"]


def test_labels_check_the_numbering():
    for logatome in range(1, 25):
        add(f"S01F_L{logatome:03d}_V6_M1_N1_CS0", label=labels("a", "d", "a"))
    assert "only 2 of 24 label files" in refused("check-ollo", "corpus", "data")
    prepare("--labels", "false")
    assert not Path("data/local/phones.ctm").exists()


def test_durations_check_the_styles():
    write_corpus([1], range(1, 11), seconds=SECONDS[::-1])
    assert "V1 (fast) should be the shortest" in refused("check-ollo", "corpus", "data")
    assert "each of" in refused("check-ollo", "--styles", "fast,slow", "corpus", "data")
    prepare("--styles", ",".join(STYLES[::-1]))
    assert by_id("data/all")["S01M_L001_V6_M1_N1_CS0"].conditions["style"] == "fast"


def test_every_problem_is_listed():
    add("S01F_L001_V6_M1_N1_CS0", label="0 soon a")
    add("S01F_L151_V6_M1_N1_CS0")
    add("S01F_L002 copy")
    add("S02F_L001_V6_M1_N1_CS0", folder="S02F_XY")
    add("S03F_L001_V6_M1_N1_CS0", folder="loose")
    write("corpus/S01F_NO/S01F_L003_V6_M1_N1_CS0.wav", "")
    message = refused("check-ollo", "corpus", "data")
    for expected in ("'soon'", "L151", "L002 copy", "--dialects XY=", "no dialect", "L003"):
        assert expected in message


def test_zipped_corpus_with_another_suffix_and_added_files():
    add("S02F_L001_V6_M1_N1_CS0", folder="S02F_XY")
    zipped("zips/OLLO2.0_XY.ZIP", contents("corpus"))
    for corpus in ("zips", "corpus"):
        prepare("--dialects", "XY=BV", corpus=corpus)
        assert values(by_id("data/all").values(), "dialect") == {"BV"}
    add("S02F_L002_V6_M1_N1_CS0", folder="S02F_XY")
    prepare("--dialects", "XY=BV")
    assert len(by_id("data/all")) == 2


def test_splits():
    write_corpus([3, 4, 11, *ollo_layout.SET_D_SPEAKERS, 6, 8])
    prepare()
    set_v = {"S01", "S02", "S06", "S08"}
    train, test = split("set_v")
    assert (values(train, "speaker"), values(test, "speaker")) == ({"S03", "S04"}, set_v)
    assert (len(train), len(test), lines("data/set_v/folds")) == (48, 96, ["1"])
    assert split("normal") == [[u for u in train if u.field("style") == "normal"], test]
    heard = [u for u in test if u.field("repetition") == "1"]
    assert split("si") == [train, heard]
    assert split("set_s") == [train, [u for u in heard[:12] if u.field("style") == "normal"]]
    halves = split("sd")
    assert sorted(u.id for half in halves for u in half) == [u.id for u in heard]
    for half in halves:
        assert set(Counter((u.text, u.field("style")) for u in half).values()) == {2}
        assert values(half, "speaker") == set_v
    assert "also in training" in " ".join(CorpusFacts.read(Path("data/sd")).notes)
    train, test = split("set_d")
    assert values(train, "speaker") == {"S03", "S04", "S06", "S08", "S11"}
    assert (len(values(test, "dialect")), values(train + test, "style")) == (5, {"normal"})
    assert values(split("set_v", "--test-speakers", "3")[1], "speaker") == {"S03"}
    assert "S09" in refused("split-ollo", "--test-speakers", "9", "data/all", "data/set_v")


def test_leave_one_speaker_out_carries_features():
    write_corpus([1, 2, 3], seconds=[0.05] * 6)
    prepare()
    cli("make-mfcc", "data/all")
    train, test = split("loso", fold="S02")
    assert lines("data/loso/folds") == ["S01", "S02", "S03"]
    assert (values(train, "speaker"), values(test, "speaker")) == ({"S01", "S03"}, {"S02"})
    assert [row.split()[0] for row in lines("data/loso/S02/train/feats.scp")] == [
        u.id for u in train
    ]
    assert split("loso", "--test-speakers", "2", fold="S02") == [train, test]
    assert not Path("data/loso/S01/test/cuts.jsonl.gz").exists()


def test_representative_speakers():
    accuracies = {1: 90, 3: 71, 5: 68, 2: 70, 4: 50, 7: 72, 11: 80, 13: 60, 12: 65}
    write_corpus(accuracies, [1], [1])
    prepare()
    trials = [f"S{n:02d};a;{'ab'[k >= a]}\n" for n, a in accuracies.items() for k in range(100)]
    write("trials.csv", "Speaker;Presented;Response\n" + "".join(trials))
    cli("choose-ollo-speakers", "data/all", "trials.csv", "out")
    assert lines("out/speakers.tsv")[1:] == ["set_v\t2,3,5,7", "set_d\t2,3,12,13"]
    write("trials.csv", "speaker,presented,response\nS44,a,a\n")
    assert "S44" in refused("choose-ollo-speakers", "data/all", "trials.csv", "out")


def test_published_counts_need_the_real_corpus(monkeypatch):
    write_corpus([1, 2, 3, 6, 8])
    monkeypatch.setattr(ollo_layout, "SET_V_COUNTS", (24, 96))
    monkeypatch.setattr("icefall_ext.corpora.ollo.splits.PUBLISHED_COUNTS", {"set_v": (24, 96)})

    def is_published(*options):
        prepare()
        split("set_v", *options)
        return [CorpusFacts.read(Path(name)).published_counts for name in ("data", "data/set_v")]

    assert is_published() == [True, True]
    assert is_published("--test-speakers", "1,2,3,6") == [True, False]
    write("corpus/SYNTHETIC_STAND_IN.txt", "")
    assert is_published() == [False, False]


def test_split_refuses_other_data():
    add("S01F_L001_V6_M1_N1_CS0")
    prepare()
    (utterance,) = by_id("data/all").values()
    utterance.text = "hello"
    write_data_dir(Path("other"), [utterance])
    assert "does not come from prepare-ollo" in refused("split-ollo", "other", "out")
    assert "at least two" in refused("split-ollo", "--split", "loso", "data/all", "out")


@pytest.mark.parametrize(("size", "counts"), [("small", [3600, 1800]), ("real", [16200, 10800])])
def test_stand_in_plan_covers_the_splits(size, counts):
    takes = standin.plan(size, 0)
    plain = Counter(take.speaker in (1, 2, 6, 8) for take in takes if take.speaker <= 10)
    assert [plain[False], plain[True]] == counts
    assert {take.speaker for take in takes} == set(range(1, 51))
    assert len({(t.logatome, t.style) for t in takes}) == 150 * 6
    trained = [t for t in takes if t.speaker not in ollo_layout.SET_D_SPEAKERS]
    assert {t.logatome for t in trained if t.style == "normal"} == set(LOGATOMES)


def test_stand_in_is_read_like_the_corpus():
    takes = [take for take in standin.plan("small", 0) if take.speaker == 3]
    standin.write_takes(Path("corpus"), takes, 0)
    mark_stand_in(Path("corpus"), "OLLO")
    assert "synthetic stand-in" in prepare()
    tokens = by_id("data/all").values()
    assert len(values(tokens, "target")) == 24 and values(tokens, "style") == set(STYLES)
    assert len(lines("data/local/phones.ctm")) == 5 * len(takes)
    assert "Oldenburg" in refused("synthesise-ollo", "--download", "true", "standin")


def test_published_scores_fit_their_presets():
    scores = read_scores(Path(ollo_layout.__file__).parent)
    for name in {score.preset for score in scores}:
        preset = read_config(ROOT / f"egs/ollo/conf/presets/{name}.conf")
        machine = [s for s in scores if (s.preset, s.system) == (name, "baseline")]
        assert {score.snr for score in machine} <= set(preset["snrs"][0].split(","))
        assert {score.features for score in machine} == set(preset["features"][0].split(","))
    for overall in (s for s in scores if s.preset.startswith("thesis3") and s.subset == "all"):
        parts = [
            score.accuracy
            for score in scores
            if score._replace(subset="all", accuracy=overall.accuracy) == overall
        ]
        assert fmean(parts[1:]) == pytest.approx(overall.accuracy, abs=0.11)
