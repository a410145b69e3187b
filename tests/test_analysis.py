"""From listeners' and machines' files to the analyses' tables."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import stats

from icefall_ext.analysis.distances import MASKER, Spectra, read_spectra
from icefall_ext.analysis.joining import add_durations, joined
from icefall_ext.analysis.options import CORPORA
from icefall_ext.analysis.perceptual import heard_words
from icefall_ext.analysis.reading import read_trials
from icefall_ext.data.utterance import Utterance
from icefall_ext.report.published_trials import published_listeners
from tests.corpus_support import tone
from tests.support import SHARED, cli, refused, rows, write
from tests.trial_support import PHONEMES, column, saved, simulated, tables_of


@pytest.mark.parametrize(
    "text",
    [
        "presented,response\ns,s\ns,s\ns,s\ns,S\nS,S\nS,S\n",
        "\ufeffMy test\r\n\r\nPresented;Response;Count\r\ns;s;3\r\ns;S;1\r\nS;S;2\r\nS;s;0",
        "utterance\tpresented\ts\tS\nu1\ts\t2\t1\nu2\ts\t1\t\nu3\tS\t0\t2\n",
        "Presented;S;s\ns;0,5;1,5\nS;1;0\n",
    ],
)
def test_trials_votes_and_matrices_agree(text):
    phonemes = tables_of(listeners=[write("heard.csv", text)])["phonemes"]
    assert [row[3:] for row in phonemes.rows] == [("s", 75, 0.75), ("S", 100, 1.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("said,heard\na,b\n", "presented and response"),
        ("presented,a,b,speaker\na,1,2,ann\n", "t.csv:2: speaker"),
        ("presented,a,b\na,1,-2\n", "t.csv:2: b cannot be negative"),
        ("presented,a,b\na,1,2\nTotal,1,2\n", "t.csv:3: no column for the response 'Total'"),
        ("presented,a,b,Sum\na,1,2,3\n", "remove the column 'Sum'"),
        ("presented,a,a\na,1,2\n", "two columns"),
        ("presented,response,Response\na,a,b\n", "repeats these columns"),
        ("presented,response,role\na,a,cat\n", "t.csv:2: the role"),
        ("presented,response\n", "no rows"),
        ("presented,a\na,0\n", "no trials"),
        ("snr,accuracy\n0,140\n", "percentage"),
    ],
)
def test_faulty_tables_are_named(text, message):
    assert message in refused("analyse", "out", write("t.csv", text))
    assert not Path("out/report.html").exists()


def test_faulty_options_are_named():
    table = saved("t.tsv", simulated("m", [0], 0))
    assert "no 'mood'" in refused("analyse", "--factors", "mood", "out", table)
    assert "style=calm" in refused("analyse", "--references", "style=calm", "out", table)
    twice = ("--references", "style=soft,Style=normal")
    assert "only one reference" in refused("analyse", *twice, "out", table)
    write("s.csv", "phoneme,100\np,1\np,2\n")
    assert "repeats these phonemes" in refused("analyse", "--spectra", "s.csv", "out", table)
    assert "do not exist" in refused("analyse", "--listeners", "none.csv", "out", table)
    assert "comes before" in refused("analyse", table, table)
    write("f.csv", "phoneme,voice\np,0\n")
    assert "needs a row" in refused("analyse", "--phonetic-features", "f.csv", "out", table)


def test_a_stand_in_never_joins_listeners_or_real_scores():
    real = simulated("m", [0], 0)
    fake = saved("fake.tsv", [trial | {"corpus": "synthetic stand-in"} for trial in real])
    heard = write("heard.csv", "presented,response\np,p\n")
    for arguments in (["--listeners", heard], [saved("real.tsv", real)]):
        assert "synthetic stand-in" in refused("analyse", "out", fake, *arguments)


def test_listeners_take_conditions_from_machines_and_lose_other_tokens():
    machine = read_trials([Path(saved("m.tsv", simulated("m", [-5], 0)))])
    text = "utterance,presented,response\ns1-0-1-0-snr-5,p,t\ns2-0-0-0,p,p\nelsewhere,p,p\n"
    trials, notes = joined(machine + read_trials([write("h.csv", text)], "listener"))
    assert [(t["speaker"], t["style"], t["snr"]) for t in trials[len(machine) :]] == [
        ("s1", "soft", "-5"),
        ("s2", "normal", "clean"),
    ]
    assert "leave out 1 tokens" in notes[0]
    write("h.csv", text.replace(",p,t", ",P,t"))
    assert "P against p" in refused("analyse", "--listeners", "h.csv", "out", "m.tsv")


def test_known_gaps_costs_and_effects_are_recovered():
    snrs = range(-12, 13, 4)
    machine = saved("m.tsv", simulated("m", snrs, 2, each=12))
    heard = [*simulated("ann", snrs, -4, "listener", each=6, seed=1)]
    heard += simulated("bo", snrs, -4, "listener", each=6, seed=2)
    tables = tables_of(machine, saved("h.tsv", heard))
    assert column(tables["thresholds"], "srt") == pytest.approx([-2.5, 3.5], abs=0.5)
    assert column(tables["gaps"], "gap", method="least RMS") == pytest.approx([6], abs=0.5)
    (gap,) = tables["gaps"].where(snr=-4)
    assert gap["low"] < 6 < gap["high"] and gap["basis"] == "interpolated"
    assert column(tables["gaps"], "basis", snr=8) == ["extrapolated"]
    assert column(tables["costs"], "cost", system="m", condition="4") == pytest.approx([3], abs=0.8)
    effects = tables["anova"].where(system="listeners", condition="-4", measure="accuracy")
    assert [(e["term"], e["p"] < 0.001) for e in effects] == [
        (term, term == "style") for term in ("style", "speaker", "listener", "residual")
    ]
    theirs = column(tables["phonemes"], "accuracy", system="listeners", condition="-4")
    tokens = {trial["source_id"] for trial in heard}  # half of the machine's
    same = [t for t in rows(machine) if t["snr"] == "4" and t["source_id"] in tokens]
    ours = [sum(t["presented"] == t["response"] == p for t in same) for p in PHONEMES]
    (found,) = tables["correlations"].where(heard="-4", condition="4", measure="scores")
    assert (found["r"], found["p"]) == pytest.approx(tuple(stats.pearsonr(ours, theirs)))
    assert all(row["low"] < row["r"] < row["high"] for row in tables["correlations"].where())
    assert column(tables["correlations"], "points", heard="-4", condition="4") == [6, 30]
    speech = set(column(tables["style_against_noise"], "speech", system="m"))
    assert speech == {"style other than normal, 12 dB", "style normal, between 8 dB and 12 dB"}


def test_listeners_meet_machines_in_their_masker_and_in_quiet_meet_all():
    machines = [
        trial | {"masker": masker, "utterance": f"{trial['utterance']}-{masker}"}
        for masker in ("babble", "pink")
        for trial in simulated("m", [0], 0)
    ]
    noisy = [trial | {"noise": "pink"} for trial in simulated("ann", [0], 0, "listener")]
    quiet = [trial | {"snr": "clean"} for trial in simulated("ann", [0], 0, "listener")]
    table = tables_of(saved("t.tsv", machines + noisy + quiet))["correlations"]
    assert {(row["heard"], row["condition"]) for row in table.where()} == {
        ("pink 0", "pink 0"),
        ("clean", "pink 0"),
        ("clean", "babble 0"),
    }


def test_mcnemar_pairs_utterances_in_any_order():
    first, second = simulated("a", [0], 0), simulated("b", [0], -5, seed=1)
    (row,) = tables_of(saved("t.tsv", first + second[::-1]))["mcnemar"].where()
    pairs = Counter(
        tuple(t["presented"] == t["response"] for t in pair)
        for pair in zip(first, second, strict=True)
    )
    assert (row["only_first"], row["only_second"]) == (pairs[True, False], pairs[False, True])
    assert row["low"] < row["difference"] < row["high"] < 0


def test_matched_models_form_one_curve_and_others_their_own():
    trials = [t | {"train": f"{int(t['snr']):+}"} for t in simulated("m", [-5, 5], 0)]
    trials += [t | {"train": "clean"} for t in simulated("m", [-5, 5], 3)]
    systems = column(tables_of(saved("t.tsv", trials))["thresholds"], "system")
    assert systems == ["m train matched", "m train clean"]


def test_own_features_replace_ours():
    write("f.csv", "Phoneme;Hiss\np;no\nt;no\nb;no\nd;\ns;yes\nS;yes\n")
    found = tables_of(saved("t.tsv", simulated("m", [0], 0)), phonetic_features="f.csv")
    assert column(found["information"], "feature") == ["phonemes", "hiss"]
    assert column(found["information"], "relative", feature="hiss") == [pytest.approx(100)]


def test_the_vowel_boundary_comes_from_the_middle_phones_durations():
    trials, lines = [], []
    for number, (ms, said) in enumerate((ms, v) for ms in range(60, 280) for v in ("a", "a:")):
        heard = "a" if ms < 170 else "a:"
        trials.append({"utterance": f"u{number}", "presented": said, "response": heard})
        phones = [("sil", 0.3), ("d", 0.05), (heard, ms / 1000), ("d", 0.07)]
        lines += [f"u{number} 1 0 {seconds} {phone}\n" for phone, seconds in phones]
    add_durations(trials, write("phones.ctm", "".join(lines)))
    tables = tables_of(saved("t.tsv", trials), fewest_trials=10)
    assert column(tables["boundaries"], "boundary") == [pytest.approx(170, abs=2)]


def test_spectra_find_the_tones_and_predict_scores():
    seconds = np.arange(4000) / 16000
    for name, hertz in (("low", 400), ("high", 3000)):
        soundfile.write(f"{name}.wav", 0.3 * np.sin(2 * np.pi * hertz * seconds), 16000)
    for file, form in (("wav.scp", "{0} {0}.wav"), ("text", "{0} {0}"), ("utt2spk", "{0} s")):
        write(f"data/{file}", "\n".join(map(form.format, ("low", "high"))))
    cli("measure-spectra", "--noise", write("noise.wav", tone(1, 8000)), "data", "out")
    bands, spectra = read_spectra(Path("out/spectra.tsv"))
    assert len(bands) == 45 and MASKER in spectra
    peaks = [float(bands[spectra[name].argmax()]) for name in ("low", "high")]
    assert peaks == pytest.approx([400, 3000], rel=0.06)
    levels = {name: np.array([15.0 + 3 * k, 0]) for k, name in enumerate(PHONEMES)}
    table = saved("t.tsv", simulated("m", [0], 0, each=10))
    tables = tables_of(table, spectra=Spectra(["1", "2"], levels | {MASKER: np.zeros(2)}))
    assert column(tables["distance_correlations"], "r", distance="to_masker")[0] > 0.9
    assert column(tables["distances"], "neighbour", phoneme="p") == ["t", "b", "d"]


@pytest.mark.parametrize(
    ("name", "gap", "classifier"), [("thesis3", 17.7, 4.7), ("thesis3_set_d", 13.5, 3.2)]
)
def test_the_gaps_of_meyer_2009(name, gap, classifier):
    cli("export-published", "papers")
    (row,) = tables_of(f"papers/{name}.tsv")["gap_split"].where()
    assert [round(row[part], 1) for part in ("total", "classifier")] == [gap, classifier]
    assert row["basis"] == "interpolated"


def test_published_confusions_give_the_published_scores():
    table = tables_of(saved("t.tsv", published_listeners(CORPORA / "ollo", "thesis3")))["accuracy"]
    assert [round(value, 1) for value in column(table, "accuracy")] == [67.7, 80.5, 74.5, 72.4]


@pytest.mark.shared
def test_the_reference_matrices():
    files = sorted((SHARED / "reference/listeners").glob("*.tsv"))
    table = tables_of(listeners=files)["accuracy"]
    assert [round(value, 1) for value in column(table, "accuracy")[:2]] == [67.7, 80.5]


def test_panels_share_no_listener_and_no_vote():
    write("votes.csv", "utterance,presented,a,b\nu1,a,15,5\nu2,b,0,19\n")
    cli("split-listeners", "--listeners", "votes.csv", "votes")
    totals = Counter()
    for row in rows("votes/trials.tsv"):
        totals[row["utterance"], row["panel"]] += int(row["count"])
        totals[row["response"]] += int(row["count"])
    assert totals == {
        **{("u1", "training"): 10, ("u1", "evaluation"): 10, "a": 15},
        **{("u2", "training"): 9, ("u2", "evaluation"): 10, "b": 24},
    }
    saved("h.tsv", [t for name in "abcd" for t in simulated(name, [0], 0, "listener")])
    cli("split-listeners", "--listeners", "h.tsv", "people")
    panels = {(row["responder"], row["panel"]) for row in rows("people/trials.tsv")}
    assert sorted(panel for _, panel in panels) == ["evaluation"] * 2 + ["training"] * 2
    write("matrix.csv", "presented,a,b\na,90,10\n")
    assert "each utterance" in refused("split-listeners", "--listeners", "matrix.csv", "out")
    assert "--listeners" in refused("split-listeners", "out")


def test_a_misheard_consonant_keeps_its_vowels():
    sets = {"vcv": {"ada": "d", "adi": "d", "idu": "d", "ichu": "ch"}}
    assert heard_words(Utterance("u", None, "s", "ichu"), "d", sets) == ["idu"]


def test_each_test_sets_curve_ends_in_its_own_quiet():
    scores = {"a": (20, 60, 70), "b": (30, 80, 95)}
    lines = [
        f"{test},{snr},{score}\n"
        for test, own in scores.items()
        for snr, score in zip(("-5", "5", "clean"), own, strict=True)
    ]
    found = tables_of(write("t.csv", "test,snr,accuracy\n" + "".join(lines)))["thresholds"]
    assert column(found, "ceiling") == pytest.approx([70, 95], abs=0.1)


def test_an_snr_is_either_on_the_curve_or_noted():
    table = write("t.csv", "snr,accuracy\n0,40\nNaN,5\n1e1,60\n-inf,1\n")
    assert joined(read_trials([table]))[1][0].endswith("no curve: -inf, NaN.")
    found = tables_of(table)
    assert column(found["accuracy"], "condition") == ["0", "1e1", "NaN", "-inf"]
    assert column(found["thresholds"], "srt") == [5]


def test_a_reference_is_found_in_any_case():
    table = write("t.csv", "style,snr,accuracy\nNormal,0,40\nNormal,10,80\nSoft,10,60\n")
    assert column(tables_of(table)["costs"], "cost") == [5]


def test_noises_without_an_snr_are_noted():
    table = write("t.csv", "noise,accuracy\nbabble,40\ncar,80\n")
    assert "count as clean" in joined(read_trials([table]))[1][0]


def test_a_feature_table_may_guard_its_symbols_as_our_tables_do():
    write("f.csv", "phoneme,long\n'@U,yes\nI,no\n")
    table = write("t.csv", "presented,response\n@U,@U\nI,I\n")
    found = tables_of(table, phonetic_features="f.csv")["information"]
    assert column(found, "uncorrected", feature="long") == [pytest.approx(100)]


def test_listeners_are_checked_before_training():
    heard = write("heard.csv", "presented,response\na,b\n")
    cli("check-listeners", "--listeners", heard, "data")
    assert "bad.csv" in refused(
        "check-listeners", "--listeners", write("bad.csv", "x\n1\n"), "data"
    )
    write("data/corpus.json", '{"synthetic": true}')
    cli("check-listeners", "data")
    assert "synthetic stand-in" in refused("check-listeners", "--listeners", heard, "data")
