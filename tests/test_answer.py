"""The first screen of the report, worked out again from results.tsv and trials.tsv."""

import html
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.scores import listener_table
from icefall_ext.experiment.record import _without_folders
from icefall_ext.report import answer
from icefall_ext.report.results import Result
from icefall_ext.scoring.counts import Counts, Key
from tests.support import SHARED, cli, rows, shell, write
from tests.trial_support import findings_of, saved, simulated


def numbers(text):
    """The numbers of a text that are no part of a name, or of the phrase '95% interval'."""
    text = text.replace("95% interval", "").replace("\N{MINUS SIGN}", "-")
    return [float(number) for number in re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", text)]


def by_speaker(trials):
    """Accuracies (speakers, SNRs) in percent."""
    right = 100.0 * (trials["presented"] == trials["response"])
    sums = pd.DataFrame({"right": right * trials["count"], "count": trials["count"]})
    sums = sums.groupby([trials["speaker"], trials["snr"]]).sum()
    return (sums["right"] / sums["count"]).unstack()


def draws(speakers):
    """The resamples of seed 0, as weights that sum to 1."""
    shares = np.full(speakers, 1 / speakers)
    return np.random.default_rng(0).multinomial(speakers, shares, 1000) / speakers


def paired(first, second):
    test = stats.ttest_rel(first, second)
    return [first.mean() - second.mean(), *test.confidence_interval(), test.pvalue]


@pytest.mark.slow
@pytest.mark.shared
def test_every_number_of_the_first_screen_and_the_command_that_repeats_the_run():
    run, corpus = "egs/hillenbrand/run.sh", SHARED / "data/hillenbrand"
    options = ("--systems", "mono,tri1", "--snrs", "-5,5,15", "--training", "clean", "--seed", 0)
    shell(run, "--work-dir", "w", "--corpus", corpus, *options, "--stop-stage", 1)
    # Simulated listeners hear the first 12 test talkers at 5 dB, and miss every fourth token.
    votes = {row["utterance"]: row["presented"] for row in rows("w/data/votes.tsv")}
    tested = [name for name in sorted(votes) if int(name[1:3]) % 3 == 0][:144]
    rng = np.random.default_rng(0)
    lines = [
        f"{name},5,{votes[name]},{votes[name] if rng.random() < 0.75 else ''}\n" for name in tested
    ]
    write("heard.csv", "utterance,snr,presented,response\n" + "".join(lines) + "m01ae,5,ae,ae\n")
    printed = shell(run, "--work-dir", "w", "--listeners", "heard.csv")

    page = html.unescape(Path("w/exp/report.html").read_text())
    sentences = re.findall(
        r"<(?:p|li)>(.*?)</", page[page.index('id="answer"') : page.index("<h3>")]
    )
    assert Path("w/exp/report.txt").read_text().splitlines()[-len(sentences) :] == sentences
    assert sentences[-1] in printed and "95.5" not in printed.partition("The systems in")[0].split()

    results = pd.read_table("w/exp/results.tsv")
    results["accuracy"] = 100 * (1 - (results["S"] + results["D"] + results["I"]) / results["N"])
    means = results.groupby("system")["accuracy"].mean().sort_values(ascending=False)
    trials = pd.read_table("w/exp/trials.tsv", keep_default_na=False).assign(count=1)
    best, second = (by_speaker(trials[trials["responder"] == name]) for name in means.index)
    intervals = [np.percentile(draws(43) @ own.mean(axis=1), [2.5, 97.5]) for own in (best, second)]
    lead = paired(best.mean(axis=1), second.mean(axis=1))

    heard = trials[trials["role"] == "listener"]
    same = trials[trials["source_id"].isin(tested) & (trials["responder"] == means.index[0])]
    people, machine = by_speaker(heard)[5], by_speaker(same)
    ahead = paired(*sorted([people, machine[5]], key=lambda own: -own.mean()))

    def gap(weights):
        curve, level = weights @ machine.to_numpy(), weights @ people
        low = 0 if level <= curve[1] else 1
        return -5 + 10 * low + 10 * (level - curve[low]) / (curve[low + 1] - curve[low]) - 5

    gaps = [gap(np.full(12, 1 / 12)), *np.percentile(list(map(gap, draws(12))), [2.5, 97.5])]
    expected = [
        [means.iloc[0], *intervals[0]],
        [*lead[:3], max(lead[3], 0.001), 43],
        [3, -5, 5, 15],
        [144, 5, people.mean(), machine[5].mean(), *ahead[:3], max(ahead[3], 0.001), 12],
        [*gaps, people.mean()],
        [1],
    ]
    assert sentences[0].startswith(f"{means.index[0]} is best")
    for sentence, values in zip(sentences, expected, strict=True):
        assert numbers(sentence) == pytest.approx(values, abs=0.0501), sentence
    first, other = rows("w/exp/report/tables/ranking.tsv")
    assert [first["system"], other["system"]] == list(means.index)
    found = [float(other[name]) for name in answer.RANKING[1:]]
    assert found == pytest.approx([means.iloc[1], *intervals[1], *lead], rel=1e-5)

    # A score has one interval, whether it comes from the counts or from the trials.
    of_trials = {
        (row["system"], row["condition"]): f"{float(row['low']):.1f} to {float(row['high']):.1f}"
        for row in rows("w/exp/report/tables/accuracy.tsv")
    }
    for row in rows("w/exp/report/tables/results.tsv"):
        assert row["95% interval"] == of_trials[row["system"], row["snr"]]

    command = shlex.split(re.search(r"<code>(.*?)</code>", page)[1])
    given = {"--systems": "mono,tri1", "--snrs": "-5,5,15", "--training": "clean"}
    given |= {"--listeners": "path/to/heard.csv", "--corpus": "CORPUS"}
    assert (command[0], dict(zip(command[1::2], command[2::2], strict=True))) == (run, given)
    assert "1152 utterances of 96 speakers" in page and "# conf/tri1.conf" in page
    assert str(Path.cwd()) not in page and str(corpus) not in page


def result(system, errors, snr="0", words=(10, 10, 10, 10, 10, 10)):
    keys = [Key(test, snr, f"s{n}", "") for test in "ab" for n in range(6)]
    values = [[size, wrong, 0, 0] for size, wrong in zip([*words, *[100] * 6], errors, strict=True)]
    return Result(system, "mfcc", "clean", "word", (), Counts(keys, np.array(values)), [])


def test_test_sets_count_equally_and_the_test_is_scipys():
    errors = np.random.default_rng(0).integers(0, 10, (2, 12))
    found = answer.of_results([result("a", errors[0]), result("b", errors[1])], AnalysisOptions())
    scores = 100 - (10 * errors[:, :6] + errors[:, 6:]) / 2
    order = np.argsort(-scores.mean(axis=1))
    assert [row[1] for row in found.ranking.rows] == pytest.approx(scores.mean(axis=1)[order])
    assert found.ranking.rows[1][4:] == pytest.approx(paired(*scores[order]))


def test_systems_are_ranked_only_on_common_ground():
    results = [result("a", [1] * 12), result("a", [0] * 12, "20"), result("b", [1] * 12)]
    found = answer.of_results(results, AnalysisOptions())
    assert "ties for best" in found.sentences[0] and "not significant: p = 1" in found.sentences[1]
    assert found.notes == [
        "The ranking leaves out what not all were tested in: a 20 dB and b 20 dB."
    ]
    found = answer.of_results(results, AnalysisOptions(rank_snrs=("20",)))
    assert found.sentences[0].startswith("a has 100.0%") and "not ranked: b." in found.notes[0]


def test_an_outside_recogniser_lengthens_no_name():
    outside = replace(result("whisper", [0] * 12), features="audio", train="unknown")
    found = answer.of_results([result("mono", [1] * 12), outside], AnalysisOptions())
    assert [row[0] for row in found.ranking.rows] == ["whisper", "mono"]


def test_listeners_meet_the_machines_on_their_own_tokens():
    machine = simulated("m", [0], 0)
    easy = [trial for trial in machine if trial["presented"] == trial["response"]][::6][:12]
    heard = [trial | {"responder": "ann", "role": "listener"} for trial in easy]
    heard[0]["response"] = ""
    study = findings_of(saved("t.tsv", machine + heard)).study
    (row,) = listener_table(study).where()
    assert (row["tokens"], row["accuracy"], row["lead"]) == pytest.approx(
        (len(easy), 100, -100 / len(easy))
    )
    assert f"only {len(easy)} tokens and the machines 144" in study.unequal_tokens


@pytest.mark.slow
def test_analyse_ends_with_the_answer():
    printed = cli("analyse", "out", write("m.csv", "presented,response\ndown,down\neight,down\n"))
    assert "m has 50.0% accuracy." in printed
    assert "phoneme" not in re.sub(
        r'(download|id)="[^"]*"', "", Path("out/report.html").read_text()
    )


def test_the_record_names_no_folder():
    file, checksums = write("my files/aid.py", "").absolute(), {}
    text = f"mfcc,{file}:f,sox {shlex.quote(str(file))} -n"
    assert _without_folders(text, checksums) == "mfcc,path/to/aid.py:f,sox path/to/aid.py -n"
    assert checksums["path/to/aid.py"].startswith("SHA-256 e3b0c442")
