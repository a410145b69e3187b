"""Error counts, their listings and their intervals."""

import re
import sys
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icefall_ext.commands.scoring import score
from icefall_ext.pipeline.step import invocation
from icefall_ext.report.results import read_results
from icefall_ext.scoring.counts import Counts, Key, pooled_error_rate
from icefall_ext.scoring.edits import COSTS, GAP, Edits
from tests.support import cli, refused, rows, shell, write

WORDS = st.lists(st.sampled_from("abc"), max_size=7)


@given(WORDS, WORDS, st.sampled_from(sorted(COSTS)))
def test_an_alignment_spells_both_sides_at_the_least_cost(ref, hyp, costs):
    substitution, insertion, deletion = COSTS[costs]

    @cache
    def least(i, j):
        if not (i and j):
            return i * deletion + j * insertion
        diagonal = least(i - 1, j - 1) + substitution * (ref[i - 1] != hyp[j - 1])
        return min(diagonal, least(i - 1, j) + deletion, least(i, j - 1) + insertion)

    edits = Edits.between([["x"], ref], [[], hyp], costs)
    assert [[edits.words[n] for n in side if n != GAP] for side in edits.pairs[1].T] == [
        ref,
        hyp,
    ]
    assert edits.counts[1] @ [0, substitution, deletion, insertion] == least(len(ref), len(hyp))


def test_hresults_shifts_where_levenshtein_substitutes():
    assert Edits.between([["a", "b"]], [["b", "c"]]).counts.tolist() == [[2, 0, 1, 1]]
    assert Edits.between([["a", "b"]], [["b", "c"]], "levenshtein").counts.tolist() == [
        [2, 2, 0, 0]
    ]
    tie = Edits.between([["a", "b"]], [["b", "a"]])
    assert tie.pairs[0].tolist() == [[GAP, 1], [0, 0], [1, GAP]]  # traced from the end, deleting


@pytest.fixture
def scored():
    write("data/text", "s1-a one two three\ns1-b four\ns2-a five sil six\n")
    write("data/utt2spk", "s1-a s1\ns1-b s1\ns2-a s2\n")
    write("exp/mono/decode/hyp.txt", "s1-a one too three oh\ns2-a five six sil\n")
    write(
        "exp/mono/decode/decode.json",
        '{"features": "mfcc", "weights": "9_0.5", "silent_words": ["sil"]}',
    )
    assert "lacks 1 utterances" in cli("score", "data", "graph", "exp/mono/decode")
    return Path("exp/mono/decode")


def test_all_listings_tell_the_same_story(scored):
    def lines(name):
        return [" ".join(line.split()) for line in (scored / name).read_text().splitlines()]

    assert lines("wer_9_0.5")[:2] == [
        "%WER 50.00 [ 3 / 6, 1 ins, 1 del, 1 sub ]",
        "%SER 66.67 [ 2 / 3 ]",
    ]
    assert lines("per_utt")[:4] == [
        "s1-a ref one two three ***",
        "s1-a hyp one too three oh",
        "s1-a op C S C I",
        "s1-a #csid 2 1 1 0",
    ]
    assert {"s1 raw 2 4 2 1 1 1 3 2", "SUM raw 3 6 4 1 1 1 3 2"} <= set(lines("per_spk"))
    assert lines("ops")[-3:] == [
        "deletion four *** 1",
        "insertion *** oh 1",
        "substitution two too 1",
    ]
    assert lines("recogs-data.txt")[2:4] == ["s1-b: ref=['four']", "s1-b: hyp=[]"]
    assert {"%WER = 50.00", "s1-a: one (two->too) three (*->oh)", "two 0 1 1 0"} <= set(
        lines("errs-data.txt")
    )
    cli("report", "data", "exp", scored)
    columns = "system features train test snr unit N S D I accuracy noise process".split()
    values = [*"mono mfcc train data clean word 6 1 1 1 50.00".split(), "", ""]
    assert [list(row.items()) for row in rows("exp/results.tsv")] == [
        list(zip(columns, values, strict=True))
    ]


def _score(name, *flags, noise="", snr="0", closed=False):
    """Score two utterances, of which one is wrong, as the system 'mono'."""
    data, decode = f"data/{name}", f"exp/mono/decode_{name}"
    write(f"{data}/text", "s1-a yes\ns1-b no\n")
    write(f"{data}/utt2spk", "s1-a s1\ns1-b s1\n")
    write(f"{data}/utt2snr", f"s1-a {snr}\ns1-b {snr}\n")
    if noise:
        write(f"{data}/utt2noise", "s1-a {}\ns1-b {}\n".format(*noise.split()))
    write(f"{decode}/hyp.txt", "s1-a yes\ns1-b yes\n")
    if closed:
        write(f"{decode}/decode.json", '{"closed_sets": {"all": {"yes": "yes", "no": "no"}}}')
    cli("score", "--test", "test", *flags, data, "graph", decode)
    return decode


@pytest.mark.parametrize("closed", [False, True])
def test_maskers_and_processes_never_pool(closed):
    series = list(product(["babble", "pink"], ["", "aid"], ["0", "clean"]))
    decodes = [
        _score(
            noise + process + snr, "--noise", noise, "--process", process, snr=snr, closed=closed
        )
        for noise, process, snr in series
    ]
    cli("report", "data", "exp", *decodes)
    assert [(r["noise"], r["process"], r["snr"], r["N"]) for r in rows("exp/results.tsv")] == [
        (*names, "2") for names in series
    ]
    assert [row["N"] for row in rows("exp/report/tables/results.tsv")] == ["2"] * 8
    if closed:
        assert [row["trials"] for row in rows("exp/report/tables/accuracy.tsv")] == ["2"] * 8
    cli("compare-errors", "exp/oracle", *(decode for decode in decodes[::2] for _ in range(2)))
    assert [(r["noise"], r["process"], r["N"]) for r in rows("exp/oracle/oracle.tsv")] == [
        (noise, process or "none", "2") for noise, process, _ in series[::2]
    ]


def test_a_single_masker_and_process_are_named():
    cli("report", "data", "exp", _score("a", "--noise", "babble", "--process", "hearing-aid"))
    for name in ("report.txt", "report.html"):
        assert re.search("babble.*hearing-aid", Path("exp", name).read_text())


def test_a_row_shows_the_noise_that_all_its_utterances_have():
    decodes = [_score("a", noise="car car"), _score("b", noise="car train", snr="5")]
    assert len(read_results(list(map(Path, decodes)))) == 1
    cli("report", "data", "exp", *decodes)
    assert [row["noise"] for row in rows("exp/results.tsv")] == ["car", ""]


def test_results_that_were_scored_by_other_conditions_share_a_report():
    ours = _score("a", "--by", "speaker,noise", noise="car train")
    cli("report", "data", "exp", _score("b", "--system", "mine"), ours)
    assert {row["system"] for row in rows("exp/report/tables/results.tsv")} == {"mine", "mono"}
    assert {row["system"] for row in rows("exp/report/tables/results_by_noise.tsv")} == {"mono"}


def test_a_skipped_stage_scores_nothing(monkeypatch):
    monkeypatch.setattr(invocation, "only_checks", "7 (decoding)")
    score(Path("data"), Path("graph"), Path("exp/mono/decode"))
    assert not Path("exp").exists()


def test_scoring_loads_neither_pandas_nor_scipys_statistics(scored):
    code = (
        "import sys; from icefall_ext.commands.main import main; main(); "
        "print({'pandas', 'scipy.stats', 'scipy.special'} & set(sys.modules))"
    )
    arguments = ["score", "--force", "true", "data", "graph", scored]
    assert shell(sys.executable, "-c", code, *arguments).endswith("set()\n")


def test_best_wer_in_kaldis_pipeline(scored):
    write("exp/tri1/decode/wer_7_0.0", "%WER 9.50 [ 19 / 200, 1 ins, 1 del, 17 sub ]\n")
    best = shell(
        "/bin/bash",
        "-c",
        f"grep WER exp/*/decode*/wer* | '{Path(__file__).parents[1]}/utils/best_wer.sh'",
    )
    assert best == "%WER 9.50 [ 19 / 200, 1 ins, 1 del, 17 sub ] exp/tri1/decode/wer_7_0.0\n"


def test_hypotheses_of_other_data_are_refused(scored):
    write(scored / "hyp.txt", "s9-z one\n")
    assert "s9-z" in refused("score", "data", "graph", scored)


def test_the_interval_is_binomial_for_independent_words_and_wider_for_unlike_speakers():
    values = np.array([[1, n < 200, 0, 0] for n in range(1000)])
    alone = Counts.gather([Key("test", "clean", "one", str(n)) for n in range(1000)], values)
    half_width = 196 * (0.2 * 0.8 / 1000) ** 0.5
    assert alone.interval(pooled_error_rate, 0) == pytest.approx(
        (20 - half_width, 20 + half_width), abs=0.3
    )
    grouped = Counts.gather(
        [Key("test", "clean", str(n // 100), str(n)) for n in range(1000)], values
    )
    assert grouped.interval(pooled_error_rate, 0) == pytest.approx((0, 50), abs=10)
