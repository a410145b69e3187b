"""The papers' figures: what is drawn, against printed numbers and values worked out apart."""

from collections import Counter
from itertools import product
from math import log2
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from icefall_ext.analysis.distances import MASKER, Spectra
from icefall_ext.report import heat_maps, trial_figures, variation_figures
from icefall_ext.report.canvas import Canvas
from tests.support import ROOT, cli, rows, write
from tests.trial_support import PHONEMES, column, findings_of, saved, simulated, tables_of


class Unsaved(Canvas):
    """Gives the figures' names and axes, in place of files."""

    def save(self, figure, name, *rest, **options):
        return name, figure.axes


def drawn(figures, findings):
    return dict(figures(Unsaved(Path(), False), findings))


def lines(axes):
    return {line.get_label(): line.get_xydata() for line in axes.lines}


def bars(axes):
    return {group.get_label(): list(group.datavalues) for group in axes.containers}


def relative_information(counts):
    """Of counts by (stimulus, response), in percent, from the definition."""
    said, heard, total = Counter(), Counter(), sum(counts.values())
    for (x, y), n in counts.items():
        said[x], heard[y] = said[x] + n, heard[y] + n
    shared = sum(n * log2(n * total / said[x] / heard[y]) for (x, y), n in counts.items())
    return 100 * shared / sum(n * log2(total / n) for n in said.values())


def corrected_information(counts):
    """The same from the mean of all shuffles up, with scipy's hypergeometric distribution."""
    said, heard, total = Counter(), Counter(), sum(counts.values())
    for (x, y), n in counts.items():
        said[x], heard[y] = said[x] + n, heard[y] + n
    shared = 0
    for a, b in product(said.values(), heard.values()):
        n = np.arange(1, min(a, b) + 1)
        shared += stats.hypergeom.pmf(n, total, a, b) @ (n * np.log2(n * total / a / b))
    chance = 100 * shared / sum(n * log2(total / n) for n in said.values())
    return 100 * (relative_information(counts) - chance) / (100 - chance)


def test_guesses_transmit_no_information_however_few():
    rng, symbols = np.random.default_rng(0), [f"c{n}" for n in range(24)]
    trials = [
        {"responder": f"m{n}", "presented": symbol, "response": rng.choice(symbols)}
        for n, symbol, _ in product(range(5), symbols, range(4))
    ]
    trials += [t | {"responder": "perfect", "response": t["presented"]} for t in trials[:96]]
    *guesses, perfect = tables_of(saved("t.tsv", trials))["information"].where()
    uncorrected, chance, relative = (
        np.mean([row[name] for row in guesses]) for name in ("uncorrected", "chance", "relative")
    )
    assert uncorrected > 50 and chance == pytest.approx(uncorrected, abs=1) and relative < 2
    assert (perfect["feature"], perfect["relative"]) == ("items", pytest.approx(100))


def test_each_matrix_has_its_own_accuracy_and_errors_are_sorted():
    table = write("t.csv", "presented,p,t,a,e\np,1,3,0,0\nt,2,2,0,0\na,0,0,3,1\ne,0,0,0,4\n")
    findings = findings_of(table)
    (comparison,) = heat_maps.of_systems(Unsaved(Path(), False), findings.study)
    headings = [one.heading for one in comparison.choices[0].maps]
    assert headings == ["Consonants: 37.5% correct", "Vowels: 87.5% correct"]
    assert column(findings.tables["errors"], "percent") == [75, 50, 25]


def test_the_rises_in_errors_that_meyer_2009_prints():
    cli("export-published", "papers")
    findings = findings_of("papers/thesis4_by_style.tsv")
    mfcc, gabor = (
        {row["value"]: row["rise"] for row in findings.rows("rises", cell)}
        for cell in findings.study.conditions
        if cell.is_quiet
    )
    assert [round(mfcc[style]) for style in ("slow", "loud")] == [13, 100]
    assert [round(gabor[style]) for style in ("question", "fast", "all others")] == [37, 61, 50]
    figures = drawn(variation_figures.of_errors, findings)
    assert list(figures) == ["rises_by_style", "rises_over_snr_by_style"]
    right = figures["rises_over_snr_by_style"][1]
    expected = [
        [snr, 100 * errors / 21.4 - 100] for snr, errors in ((-5, 43.8), (0, 30.7), (5, 24.1))
    ]
    assert lines(right)["normal"] == pytest.approx(np.array(expected))
    assert right.lines[-1].get_ydata() == pytest.approx([50, 50])
    findings = findings_of("papers/thesis3_set_d_by_dialect.tsv")
    (axes,) = drawn(variation_figures.of_errors, findings)["rises_by_dialect"]
    french = bars(axes)["listeners (published), \N{MINUS SIGN}6.2 dB"][3]
    assert french == pytest.approx(100 * 40.3 / 18.5 - 100)  # "up to 120 %"


def test_a_rise_has_an_interval_and_needs_errors_to_rise_from():
    trials = simulated("m", [0], 0, each=10)
    errors = Counter(t["style"] for t in trials if t["presented"] != t["response"])
    (row,) = tables_of(saved("t.tsv", trials))["rises"].where(value="soft")
    assert row["rise"] == pytest.approx(100 * errors["soft"] / errors["normal"] - 100)
    assert 0 < row["low"] < row["rise"] < row["high"]
    findings = findings_of(write("t.csv", "style,accuracy\nnormal,100\nsoft,80\n"))
    assert np.isnan(column(findings.tables["rises"], "rise")).all()
    assert drawn(variation_figures.of_errors, findings) == {}


def test_one_style_alone_gives_no_comparison_of_styles():
    trials = [t | {"style": "normal", "duration": "0.1"} for t in simulated("m", [0, 5], 0)]
    findings = findings_of(saved("t.tsv", trials))
    for name in ("rises", "information_by_style", "durations_by_style", "machine_correlations"):
        assert findings.tables[name].rows == []
    assert drawn(variation_figures.of_errors, findings) == {}


def test_chapter_2s_features_on_its_own_matrix():
    cli("export-published", "papers")
    found = tables_of("papers/thesis3_confusions.tsv", phonetic_features="ollo_coarse")
    printed = {"voicing": "00011100111", "manner": "00000011122", "place": "01201210010"}
    for feature, codes in printed.items():
        value, counts = dict(zip("ptkbdgsfvnm", codes, strict=True)), Counter()
        for row in rows(ROOT / "icefall_ext/corpora/ollo/published_confusions.tsv"):
            if row["presented"] in value:
                counts[value[row["presented"]], value.get(row["response"])] += float(row["percent"])
        ours = column(found["information"], "relative", feature=feature)
        assert ours == [pytest.approx(relative_information(counts))]
    assert "height" in column(tables_of("papers/thesis3_confusions.tsv")["information"], "feature")


def test_standard_errors_over_listeners_are_scipys():
    each = [simulated(f"l{n}", [0], -n, "listener", seed=n) for n in range(4)]
    findings = findings_of(saved("t.tsv", [trial for own in each for trial in own]))
    scores = [100 * np.mean([t["presented"] == t["response"] for t in own]) for own in each]
    errors = column(findings.tables["accuracy"], "standard_error")
    assert errors == [pytest.approx(stats.sem(scores))]
    soft = [
        Counter((t["presented"], t["response"]) for t in own if t["style"] == "soft")
        for own in each
    ]
    shares = list(map(corrected_information, soft))
    (row,) = findings.tables["information_by_style"].where(value="soft", feature="consonants")
    expected = corrected_information(sum(soft, Counter())), np.mean(shares), stats.sem(shares)
    assert (row["pooled"], row["mean"], row["standard_error"]) == pytest.approx(expected)
    (axes,) = drawn(variation_figures.of_errors, findings)["information_by_style"]
    low, high = axes.collections[1].get_segments()[0][:, 1]
    assert (bars(axes)["soft"][0], (high - low) / 2) == pytest.approx(expected[1:])


def test_durations_count_each_token_once():
    rows = [
        f"{who},{style}{ms},a,a,{style},{ms / 1000}\n"
        for style, shortest in (("slow", 200), ("normal", 100))
        for ms, who in product(range(shortest, shortest + 101), "mn")
    ]
    header = "responder,utterance,presented,response,style,duration\n"
    findings = findings_of(write("t.csv", header + "".join(rows)))
    normal, slow = findings.tables["durations_by_style"].rows
    assert normal == pytest.approx(("style", "normal", 101, 150, 105, 150, 195))
    assert slow == pytest.approx(("style", "slow", 101, 250, 205, 250, 295))
    (axes,) = drawn(variation_figures.of_durations, findings)["durations_by_style"]
    assert lines(axes)["normal"][:, 1] == pytest.approx([20] * 5 + [0] * 5, abs=1)


def test_two_machines_correlate_as_in_scipy():
    trials = [t for n in range(3) for t in simulated(f"m{n}", [0, 5], n, seed=n)]
    right = Counter(
        (t["responder"], t["presented"])
        for t in trials
        if t["snr"] == "5" and t["presented"] == t["response"]
    )
    table = tables_of(saved("t.tsv", trials))["machine_correlations"]
    (row,) = table.where(condition="5", first="m0", second="m2")
    expected = stats.pearsonr(*([right[name, p] for p in PHONEMES] for name in ("m0", "m2")))
    assert (row["r"], row["p"], len(table.rows)) == pytest.approx((*expected, 6))
    assert row["low"] < row["r"] < row["high"]


def test_noises_are_pooled_without_quiet():
    table = write(
        "t.csv",
        "noise,snr,presented,f,v\n"
        "none,clean,f,9,1\nnone,clean,v,0,10\n"
        "babble,-2,f,6,4\nbabble,-2,v,1,9\n"
        "factory,0,f,2,8\nfactory,0,v,3,7\n",
    )
    findings = findings_of(listeners=[table])
    pooled = findings.tables["phonemes"].where(condition="2 noisy conditions")
    assert [(row["accuracy"], row["bias"]) for row in pooled] == [(40, 0.6), (80, 1.4)]
    (axes,) = drawn(trial_figures.errors_in_noise, findings)["errors_in_noise"]
    assert bars(axes) == {"2 noisy conditions": [60, 20], "clean": [10, 0]}
    assert lines(axes)["factory 0 dB"][:, 1].tolist() == [80, 30]
    (comparison,) = heat_maps.of_noises(Unsaved(Path(), False), findings.study)
    quiet, noisy = (choice.maps[0].percent[:, :2].tolist() for choice in comparison.choices)
    assert (quiet, noisy) == ([[90, 10], [0, 100]], [[40, 60], [20, 80]])


def test_spectra_are_drawn_by_kind_with_the_masker():
    table = write("t.csv", "presented,response\np,p\na:,a:\n")
    levels = {"p": [-3, -9], "a:": [-1, -20], "unused": [0, 0], MASKER: [-2, -11]}
    spectra = Spectra(["500", "1000"], {name: np.array(own) for name, own in levels.items()})
    panels = drawn(trial_figures.spectra, findings_of(table, spectra=spectra))["spectra"]
    found = [{name: xy[:, 1].tolist() for name, xy in lines(axes).items()} for axes in panels]
    assert found == [{name: levels[name], "masker": [-2, -11]} for name in ("p", "a:")]
    assert [label.get_text() for label in panels[0].get_xticklabels()] == ["500", "1000"]
    assert drawn(trial_figures.spectra, findings_of(table)) == {}
