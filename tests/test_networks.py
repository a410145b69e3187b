"""Networks on the toy corpus: the three ways to train, resuming, and short tokens."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from icefall_ext import Recognizer
from icefall_ext.features.dataset import Dataset
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.neural import network, training
from icefall_ext.models.neural.augmentation import SpectralAugmenter
from icefall_ext.models.neural.checkpoints import Checkpoint
from icefall_ext.models.neural.long_ctc import ctc_in_blocks
from icefall_ext.models.neural.objectives import make_objective
from icefall_ext.models.neural.options import Augmentation
from icefall_ext.models.neural.shape import Shape
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import read_json
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.options import SearchOptions
from tests.support import cli, refused, rows, shell, table, wer, write
from tests.test_confidences import check_times
from tests.toy import RATE, write_toy_corpus, write_toy_data

TINY = ("--channels", 4, "--width", 32, "--blocks", 1, "--pieces", 1, "--learning-rate", 0.02)
# The toy's phones differ in frequency alone.
GENTLE = ("--warp", 0.02, "--band-mask", 0, "--least-snr", 10)


@pytest.fixture(scope="module")
def banks(toy, tmp_path_factory):
    torch.set_num_threads(1)  # as the command line does
    folder = tmp_path_factory.mktemp("banks")
    for part in ("train", "test"):
        cli("copy-data-dir", toy / part, folder / part)
        cli("make-fbank", folder / part)
    return folder


def train(method, data, lang, toy, exp, *options):
    ali = [toy / "tri1_ali"] * (method == "nnet")
    return cli(f"train-{method}", *TINY, *GENTLE, *options, data, lang, *ali, exp)


def errors(banks, lang, exp):
    cli("mkgraph", lang, exp, f"{exp}/graph")
    cli("tune-weights", banks / "train", lang, exp, f"{exp}/tuning")
    cli("decode", "--weights", f"{exp}/tuning", f"{exp}/graph", banks / "test", f"{exp}/decode")
    return wer(f"{exp}/decode")


@pytest.mark.parametrize(
    ("method", "units"), [("nnet", ""), ("ctc", ""), ("ctc", "word"), ("ctc", "bpe"), ("lfmmi", "")]
)
def test_each_way_of_training_learns_the_toy(toy, banks, method, units):
    lang = toy / "lang"
    if units:
        cli("respell-lang", "--units", units, banks / "train", lang, lang := Path("lang"))
    # A word is longer than one block's context, and gives fewer targets than its phones.
    size = ("--epochs", 40, "--blocks", 2) if units else ("--epochs", 16)
    train(method, banks / "train", lang, toy, "net", *size)
    assert errors(banks, lang, "net") < 15
    held_out = read_json(Path("net/model.json"))["held_out"]
    assert len(held_out) == 2 and read_json(Path("net/tuning/weights.json"))["speakers"] == held_out
    name, words = next(iter(table("net/decode/hyp.txt").items()))
    samples, rate = soundfile.read(toy / f"test/wav/{name}.wav")
    assert Recognizer("net").recognize(samples, rate) == words.split()
    check_times("net/decode", toy / "test", "net")


@pytest.mark.parametrize("labels", [[], [2], [1, 1, 3, 2, 2, 2, 1] * 9])
@pytest.mark.parametrize("frames", [256, 300])
def test_ctc_in_blocks_is_torchs(labels, frames):
    torch.manual_seed(0)
    logits, labels = torch.randn(frames, 4, requires_grad=True), torch.tensor(labels, dtype=int)
    sizes = torch.tensor(frames), torch.tensor(len(labels))
    theirs = torch.nn.functional.ctc_loss(logits.log_softmax(-1), labels, *sizes, reduction="sum")
    ours = ctc_in_blocks(logits.log_softmax(-1), labels, 0)
    assert ours.item() == pytest.approx(theirs.item(), 1e-5)
    gradients = [torch.autograd.grad(loss, logits)[0] for loss in (ours, theirs)]
    np.testing.assert_allclose(*gradients, atol=1e-3)


@pytest.mark.parametrize(("spectral", "stride"), [(True, 4), (False, 2)])
def test_windows_change_neither_logits_nor_gradients(spectral, stride, monkeypatch):
    torch.manual_seed(0)
    net = network.Network(Shape(8, spectral, stride, 2, 3, channels=4, width=8, blocks=2))
    inputs = torch.randn(2, 100 * stride, 8), torch.tensor([99, 50]) * stride - 1
    weights, found = torch.randn(2, 200, 3), []
    monkeypatch.setattr(network, "MICRO_BATCH_STEPS", 32)
    for long_steps in (1000, 10):
        monkeypatch.setattr(network, "LONG_STEPS", long_steps)
        logits = net(*inputs)
        found.append([logits, *torch.autograd.grad((logits * weights).sum(), [*net.parameters()])])
    for whole, windowed in zip(*found, strict=True):
        torch.testing.assert_close(whole, windowed, atol=1e-4, rtol=1e-4)


def test_other_features_at_another_frame_rate(toy):
    for part in ("train", "test"):
        cli("copy-data-dir", toy / part, part)
        cli("make-mfcc", "--frame-shift", 20, "--frame-length", 40, part)
    printed = train("nnet", "train", toy / "lang", toy, "net", "--epochs", 10)
    assert "--warp and --least-snr and --channels have no effect" in printed
    assert errors(Path(), toy / "lang", "net") < 15
    assert "fbank" in refused("train-ctc", "--noise-data", "test", "train", toy / "lang", "noisy")
    assert "cannot adapt" in refused("decode-fmllr", "net/graph", "test", "net/adapted")
    assert "skipped" in cli("train-perceptual", "no_panels", "train", toy / "lang", "net", "test")
    assert "network model" in refused("align-si", "train", toy / "lang", "net", "ali")


def test_neither_jobs_nor_an_interruption_change_the_model(toy, banks, monkeypatch):
    def run(exp, *options):
        arguments = ("--epochs", 3, "--pieces", 2, *options)
        printed = train("ctc", banks / "train", toy / "lang", toy, exp, *arguments)
        return Path(exp, "model.npz").read_bytes(), printed

    def interrupted(exp, *options):
        def save_and_stop(*arguments):
            save(*arguments)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Checkpoint, "save", save_and_stop)
            run(exp, *options)

    save, (whole, _) = Checkpoint.save, run("whole", "--nj", 1)
    interrupted("resumed")
    resumed, printed = run("resumed", "--nj", 2)
    assert resumed == whole and "going on after epoch 1" in printed
    assert rows("resumed/losses.tsv") == rows("whole/losses.tsv")
    assert not Path("resumed/checkpoint.npz").exists()
    interrupted("reseeded")
    other, printed = run("reseeded", "--seed", 1)
    assert other != whole and "going on" not in printed

    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    logged = EventAccumulator("resumed/tensorboard").Reload().Scalars("loss")
    expected = [float(row["loss"]) for row in rows("whole/losses.tsv")]
    assert [event.value for event in logged] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("method", ["nnet", "ctc", "lfmmi"])
def test_short_tokens_are_trained_on(toy, method):
    data = write_toy_data("data", range(2), 2)
    for name, samples in (("spk00-0", 200), ("spk00-1", 500)):
        soundfile.write(data / f"wav/{name}.wav", np.sin(np.arange(samples)) / 4, RATE)
    write("data/text", "spk00-0 aSa aSa sa\nspk00-1 usi\nspk01-0\nspk01-1 sa\n")
    cli("make-mfcc", data)
    cli("align-si", data, toy / "lang", toy / "tri1", "ali")
    assert Path("ali/unaligned.txt").read_text().split() == ["spk00-0", "spk00-1"]
    cli("make-fbank", data)
    ali = ["ali"] * (method == "nnet")
    cli(f"train-{method}", *TINY, "--epochs", 2, "--held-out", 0.5, data, toy / "lang", *ali, "net")
    cli(f"train-{method}", *TINY, "--epochs", 2, "--held-out", 0, data, toy / "lang", *ali, "all")
    assert np.isfinite([float(value) for value in rows("net/losses.tsv")[-1].values()]).all()
    assert not Path("all/unaligned.txt").read_text().strip()
    assert all(np.isfinite(w).all() for w in AcousticModel.read(Path("all")).weights.values())
    assert "held out no speaker" in refused("tune-weights", data, toy / "lang", "all", "tuning")


def test_the_users_noise_is_used_and_must_fit(toy, banks):
    arguments = (banks / "train", toy / "lang", toy)
    train("nnet", *arguments, "plain", "--epochs", 1)
    train("nnet", *arguments, "noisy", "--epochs", 1, "--noise-data", banks / "test")
    assert rows("noisy/losses.tsv") != rows("plain/losses.tsv")
    assert "front end" in refused("train-ctc", "--noise-data", toy / "test", *arguments[:2], "net")


def test_scores_do_not_depend_on_the_batch(toy, banks):
    train("nnet", banks / "train", toy / "lang", toy, "net", "--epochs", 1)
    model = AcousticModel.read(Path("net"))
    features = Dataset.read(banks / "test", Executor()).stored(range(3))
    items = [*features, features[0][:1], features[0][:0], features[1][:13]]
    for item, together in zip(items, model.frame_scores(Ragged.of(items)), strict=True):
        assert len(together) == len(item)
        np.testing.assert_allclose(model.frame_scores(Ragged.of([item]))[0], together, atol=1e-3)


def mmi_gradient(toy, engine):
    data = TrainingData.read(toy / "train", toy / "lang", SearchOptions(engine=engine), Executor())
    objective = make_objective("lfmmi", data, None)

    def loss(logits):
        return objective.loss(logits, torch.tensor([30, 21]), np.array([0, 1]))

    values = np.random.default_rng(0).normal(size=(2, 30, objective.tree.num_pdfs))
    logits = torch.tensor(values, dtype=torch.float32, requires_grad=True)
    return loss, logits.detach(), torch.autograd.grad(loss(logits), logits)[0]


def test_the_gradient_of_mmi_is_the_slope_of_its_loss(toy):
    loss, logits, gradient = mmi_gradient(toy, "native")
    rise = loss(logits + 0.02 * gradient) - loss(logits - 0.02 * gradient)
    assert rise.item() / 0.04 == pytest.approx(gradient.square().sum().item(), rel=0.01)
    assert not gradient[1, 21:].any()


@pytest.mark.k2
def test_mmi_through_k2(toy, banks, monkeypatch):
    from icefall_ext.search.k2_engine import K2Search

    with monkeypatch.context() as patch:
        # Random scores leave many posteriors below the floor, and each engine drops other ones.
        for search in (NativeSearch, K2Search):
            patch.setattr(search.forward_backward, "__defaults__", (1e-9,))
        gradients = [mmi_gradient(toy, engine)[2] for engine in ("k2", "native")]
    np.testing.assert_allclose(*gradients, atol=1e-4)
    train("lfmmi", banks / "train", toy / "lang", toy, "net", "--epochs", 16, "--engine", "k2")
    assert errors(banks, toy / "lang", "net") < 15


def test_added_noise_has_the_snr_that_was_asked_for(banks):
    dataset, rng = Dataset.read(banks / "train", Executor()), np.random.default_rng(0)
    speech = training.sample_of(dataset, np.arange(20), rng)
    options = Augmentation(warp=0, colour=0, noise_share=1, least_snr=6, most_snr=6)
    clean = np.repeat(speech[0][None], 30, axis=0)
    noisy = SpectralAugmenter(dataset.kind, speech, speech, options)(
        clean, np.full(30, len(speech[0])), rng
    )
    added = np.exp(noisy).mean(axis=(1, 2)) / np.exp(clean).mean() - 1
    # As between real sounds, the phases add or cancel a little.
    np.testing.assert_allclose(-10 * np.log10(added), 6, atol=1)
    assert -10 * np.log10(added.mean()) == pytest.approx(6, abs=0.15)
    assert (noisy < clean).any()
    assert noisy.dtype == np.float32


def test_subwords_of_any_script_and_of_words_that_training_lacks(toy):
    write("dict/lexicon.txt", "straße a\n日本 i\nSIL u\nsa s a\n<UNK> SIL\n")
    shutil.copy(toy / "dict/silence_phones.txt", "dict")
    cli("prepare-lang", "dict", "<UNK>", "tmp", "lang")
    cli("respell-lang", "--vocab-size", 1, toy / "train", "lang", "bpe")
    spelled = table("bpe/dict/lexicon.txt")
    assert spelled["日本"] == "[▁] [日] [本]" and spelled["<UNK>"] == "SIL"
    assert spelled["SIL"] == "[▁] [S] [I] [L]"
    assert Path("bpe/words.txt").read_text() == Path("lang/words.txt").read_text()


@pytest.mark.slow
def test_a_recipe_runs_a_network_once_beside_several_front_ends():
    cli("init", "mine")
    options = [*TINY, *GENTLE, "--epochs", 16]
    write("mine/conf/networks.conf", "".join(map("{}={}\n".format, options[::2], options[1::2])))
    write("mine/conf/ctc-word.conf", "epochs=2")
    corpus = write_toy_corpus("corpus", range(15))
    systems = ("--systems", "mono,best,ctc-word", "--features", "mfcc,htk-plp")
    shell(Path("mine/run.sh").absolute(), "--corpus", corpus, *systems, "--grammar", "loop")
    results = {(row["system"], row["features"]): row for row in rows("mine/exp/results.tsv")}
    assert set(results) == {
        *(("mono", "mfcc"), ("mono", "htk-plp")),
        *(("best", "fbank"), ("ctc-word", "fbank")),
    }
    assert float(results["best", "fbank"]["accuracy"]) > 80
    epochs = [len(rows(f"mine/exp/{name}_mfcc_clean/losses.tsv")) for name in ("best", "ctc-word")]
    assert epochs == [16, 2]


def test_later_config_files_win(banks):
    first = write("first.conf", "front_end=fbank\nnum_mel_bins=12\nlow_freq=100\n")
    cli("copy-data-dir", banks / "test", "data")
    cli("make-feats", "--config", first, "--config", write("last.conf", "num_mel_bins=9"), "data")
    kind = read_json(Path("data/feats.json"))
    assert (kind["front_end"], kind["options"]["low_freq"]) == ("fbank", 100)
    assert kind["options"]["num_mel_bins"] == 9
