"""Error counts, their listings and their intervals."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icefall_ext.scoring.counts import Counts, Key, pooled_error_rate
from icefall_ext.scoring.edits import COSTS, GAP, Edits
from tests.support import cli, refused, rows, shell, write

WORDS = st.lists(st.sampled_from("abc"), max_size=7)


@given(WORDS, WORDS, st.sampled_from(sorted(COSTS)))
def test_an_alignment_spells_both_sides_at_the_least_cost(said, heard, costs):
    substitution, insertion, deletion = COSTS[costs]

    @cache
    def least(i, j):
        if not (i and j):
            return i * deletion + j * insertion
        diagonal = least(i - 1, j - 1) + substitution * (said[i - 1] != heard[j - 1])
        return min(diagonal, least(i - 1, j) + deletion, least(i, j - 1) + insertion)

    edits = Edits.between([["x"], said], [[], heard], costs)
    assert [[edits.words[n] for n in side if n != GAP] for side in edits.pairs[1].T] == [
        said,
        heard,
    ]
    assert edits.counts[1] @ [0, substitution, deletion, insertion] == least(len(said), len(heard))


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
    columns = "system features train test snr unit N S D I accuracy".split()
    values = "mono mfcc train data clean word 6 1 1 1 50.00".split()
    assert [list(row.items()) for row in rows("exp/results.tsv")] == [
        list(zip(columns, values, strict=True))
    ]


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
