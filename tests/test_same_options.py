"""Training, tuning, decoding and the API agree on their options, and say which have no effect."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext import Recognizer
from icefall_ext.data.utterance import Utterance
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.features.transforms import FeaturePipeline, transform_groups
from icefall_ext.models.options import FmllrOptions
from icefall_ext.models.unaligned import unaligned_in
from icefall_ext.pipeline.executor import Executor
from tests.support import ROOT, cli, redone, refused, table, write
from tests.toy import write_toy_data

BRIEF = ("--num-iters", 3, "--realign-iters", 2)


def test_the_template_recognises_a_file_alone_as_in_its_test_set(toy):
    conf = ROOT / "egs/TEMPLATE/conf/mono.conf"
    cli(
        "train-mono", "--settings", conf, *BRIEF, "--flat-iters", 1, toy / "test", toy / "lang", "m"
    )
    recognizer = Recognizer("m", toy / "mono/graph")
    assert not recognizer.pools_speakers
    data = shutil.copytree(toy / "test", "data")
    cli("decode", "--skip-scoring", toy / "mono/graph", data, "m/decode")
    files, found = table(Path(data, "wav.scp")), table("m/decode/hyp.txt")
    same = [recognizer.recognize(*soundfile.read(files[n])) == found[n].split() for n in found]
    assert sum(same) >= len(same) - 1  # The dither differs.


def test_no_transform_spans_noises_or_snrs():
    plain = Utterance("u", None, "ann")
    noisy = [("car", "0"), ("car", "5"), ("babble", "0"), ("car", "0")]
    utterances = [replace(plain, conditions={"noise": n, "snr": s}) for n, s in noisy]
    utterances += [plain, replace(plain, speaker="bob")]
    assert transform_groups(utterances, ["speaker"]).tolist() == [0, 1, 2, 0, 3, 4]
    assert transform_groups(utterances, ["snr"]).tolist() == [0, 1, 2, 0, 3, 3]


def test_a_speakers_mean_is_the_same_whether_or_not_snrs_are_pooled(toy):
    data = Dataset.read(toy / "test", Executor())
    labelled = [replace(u, conditions={"snr": str(n % 2)}) for n, u in enumerate(data.utterances)]
    pooled = replace(data, utterances=labelled)
    first = [
        Frames(part, FeaturePipeline("speaker"))[range(1)].values
        for part in (pooled, pooled.subset(np.arange(len(labelled)) % 2 == 0))
    ]
    np.testing.assert_array_equal(*first)


@pytest.fixture
def adaptations(toy, monkeypatch):
    """The beam and fMLLR options of each decoder, for a model with unusual ones in model/."""
    shutil.copytree(toy / "tri3", "model")
    stored = json.loads(Path("model/model.json").read_text())
    stored["history"][-1]["options"] |= {"fmllr_prior": 77, "silence_weight": 0.5}
    write("model/model.json", json.dumps(stored))
    seen = []
    monkeypatch.setattr(Decoder, "adapt", lambda own, _, how: seen.append((own.options.beam, how)))
    monkeypatch.setattr(
        "icefall_ext.decoding.cross_validation.refit", lambda *_: Recognizer("model")._model
    )
    return seen


@pytest.mark.parametrize(
    ("conf", "beam", "prior"), [("", 0, 77), ("beam=90\nfmllr_prior=9\noracle=false", 90, 9)]
)
def test_every_decoder_adapts_alike(toy, adaptations, conf, beam, prior):
    write("decode.conf", conf)
    grid = ("--lm-weights", 12, "--penalties", 0, "--decoding", "absent.conf,decode.conf")
    cli("tune-weights", *grid, toy / "test", toy / "lang", "model", "tuning")
    options = ("--settings", "decode.conf", "--skip-scoring", "--remember", str(bool(conf)))
    cli("decode", *options, "model/graph", toy / "test", "model/decode")
    cli("recognize", "model", toy / "test/wav/spk20-0.wav")
    assert adaptations == [(beam, FmllrOptions(("speaker",), prior, 0.5))] * 3


def test_options_without_an_effect_say_so(toy):
    step = ("decode", "--model", toy / "mono", toy / "mono/graph", toy / "test", "decode")
    assert "no effect" not in cli(*step, "--skip-scoring")
    assert "--engine k2" in refused(*step, "--nbest", 10)
    flags = {"--lattice-beam": 6, "--device": "cpu", "--fmllr-prior": 40, "--variant": "known"}
    said = cli(*step, "--skip-scoring", *(f"{flag}={value}" for flag, value in flags.items()))
    assert all(f"{flag} has no effect" in said for flag in flags)
    said = cli("recognize", "--same-speaker", toy / "mono", toy / "test/wav/spk20-0.wav")
    assert "--same-speaker has no effect" in said
    flags = ("--tandem-dim", 5, "--lda-context", 2, "--gaussians-per-state", 2)
    said = cli("train-words", *flags, write("once", "train 1\n"), toy / "test", toy / "lang", "w")
    assert said.count("has no effect") == 3


def test_unaligned_utterances_are_counted_on_every_run(toy):
    data = write_toy_data("data", range(1))
    soundfile.write(data / "wav/spk00-1.wav", [0.0] * 400, 8000)
    cli("make-mfcc", data)
    for step in (
        ("train-mono", *BRIEF, data, toy / "lang"),
        ("align-si", data, toy / "lang", "train-mono"),
    ):
        first, again = (cli(*step, step[0]) for _ in range(2))
        assert first.count("1 utterances are") == again.count("1 utterances are") == 1
        assert not redone(again) and unaligned_in(Path(step[0])) == ["spk00-1"]


def test_features_past_the_longest_utterance_are_refused(toy, monkeypatch):
    lengths = property(lambda own: own.store.lengths * 0 + 60_200)
    monkeypatch.setattr(Dataset, "lengths", lengths)
    assert "over 600 s" in refused("train-mono", toy / "test", toy / "lang", "mono")
