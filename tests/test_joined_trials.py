"""Tables of trials mean what their makers meant, whatever their columns and spellings."""

from pathlib import Path

import numpy as np
import pytest

from icefall_ext.analysis.joining import joined
from icefall_ext.analysis.reading import read_trials
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.scoring.counts import Counts, Key
from icefall_ext.scoring.trials import trials_of
from tests.support import cli, write

OURS = "utterance,presented,response,snr\na,0,0,5\nb,yes,0,5\nc,s,S,clean\n"


def table(name, text, role="machine"):
    return read_trials([write(f"{name}.csv", text)], role)


def test_a_corpus_column_cannot_pose_as_one_of_ours():
    utterance = Utterance("a", None, "ann", conditions={"count": "7", "role": "host"})
    (trial,) = trials_of("mono", {}, [utterance], ["x"], ["x"])
    assert (trial["corpus_count"], trial["corpus_role"]) == ("7", "host")
    assert "count" not in trial and "role" not in trial


def test_listeners_symbols_are_spelt_as_the_machines():
    text = "utterance,presented,response\na,0.0,0.0\nb,yes,Yes\nc,s,S\nc,s,what\n"
    trials, notes = joined(table("ours", OURS) + table("people", text, "listener"))
    assert [t["response"] for t in trials[3:]] == ["0", "yes", "S", "what"]
    assert trials[3]["presented"] == "0" and notes[0].endswith("are errors: what.")


def test_a_machine_without_conditions_gets_the_utterances_own_or_is_refused():
    theirs = table("theirs", "utterance,presented,response\na,0,0\nc,s,s\n")
    assert [t["snr"] for t in joined(table("ours", OURS) + theirs)[0][3:]] == ["5", "clean"]
    with pytest.raises(UserError, match="the trials of bare have no SNR"):
        joined(table("ours", OURS) + table("bare", "presented,response\n0,0\n"))


def test_counts_keep_a_formula_as_text():
    keys = [Key("=HYPERLINK(1)", "-5", "@ann", "u")]
    Counts(keys, np.array([[1, 0, 0, 0]])).write(Path())
    assert "\n'=HYPERLINK(1)\t-5\t'@ann" in Path("counts.tsv").read_text()
    assert Counts.read(Path()).keys == keys


def test_the_results_count_the_utterances_that_training_left_out(toy):
    write("exp/m/unaligned.txt", "a\nb\n")
    write("exp/m/decode/hyp.txt", (toy / "test/text").read_text())
    write("data/corpus.json", '{"name": "toy"}')
    cli("score", toy / "test", "graph", "exp/m/decode")
    assert "left out (unaligned.txt): 2 in m." in cli("report", "data", "exp", "exp/m/decode")
