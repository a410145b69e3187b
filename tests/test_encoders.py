"""Pretrained encoders as a front end: tiny random ones from a folder, and one from the hub."""

import numpy as np
import pytest

from icefall_ext.features import encoder
from icefall_ext.features.dataset import Dataset
from icefall_ext.features.front_ends import Encoder
from icefall_ext.features.index import FeatureKind
from icefall_ext.kernels import devices
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from tests.support import cli, refused, write
from tests.toy import write_toy_data

pytestmark = pytest.mark.slow
NOISE = np.random.default_rng(0).normal(0, 3000, 30 * 16000).astype(np.float32)


@pytest.fixture(params=["whisper", "wav2vec2", "norm last, and an adapter"])
def saved(request, tmp_path, monkeypatch):
    """The folder of a random model, and the model's own way from samples to its states."""
    import transformers as t

    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda _: False)
    if request.param == "whisper":
        sizes = {"encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 8}
        model = t.WhisperModel(t.WhisperConfig(d_model=12, decoder_ffn_dim=8, **sizes))
        preparer, forward, margin = t.WhisperFeatureExtractor(), model.encoder, 0
    else:
        sizes = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
        if request.param != "wav2vec2":
            sizes |= {"do_stable_layer_norm": True, "add_adapter": True}
        model = t.Wav2Vec2Model(t.Wav2Vec2Config(hidden_size=16, conv_dim=(8,) * 7, **sizes))
        preparer, forward, margin = t.Wav2Vec2FeatureExtractor(), model, 40
    for part in (model.eval(), preparer):
        part.save_pretrained(tmp_path / "model")

    def states(samples, layer=-1):
        inputs = preparer(np.pad(samples, margin) / 32768, sampling_rate=16000, return_tensors="pt")
        forward.adapter = None
        found = forward(**inputs, output_hidden_states=True)
        chosen = found.last_hidden_state if layer < 0 else found.hidden_states[layer]
        return chosen[0].detach().numpy()

    return str(tmp_path / "model"), states


@pytest.mark.parametrize("layer", [-1, 1, 2])
def test_the_states_are_the_models_own(saved, monkeypatch, layer):
    monkeypatch.setattr(encoder, "WINDOW", 1700)
    ours = Encoder(model=saved[0], layer=layer).extractor(16000)(Ragged.of([NOISE]))
    np.testing.assert_allclose(ours.values, saved[1](NOISE, layer), atol=1e-3)


def test_every_length_gets_a_frame_for_each_20_ms(saved):
    extractor = Encoder(model=saved[0], layer=1).extractor(8000)
    found = extractor(Ragged.of([NOISE[:count] for count in (1, 170, 1000, 8000, 480_000)]))
    assert found.lengths.tolist() == [1, 1, 6, 50, 3000] and np.isfinite(found.values).all()


def test_features_follow_the_weights_in_a_folder(saved):
    from safetensors.torch import load_file, save_file

    data, file = write_toy_data("data", [0], 1), f"{saved[0]}/model.safetensors"
    step = ("make-feats", "--front-end", "encoder", "--model", saved[0], data)
    cli(*step)
    kind, values = FeatureKind.read(data), (data / "feats.ark").read_bytes()
    assert "done" not in cli(*step)
    save_file({name: 2 * weights for name, weights in load_file(file).items()}, file)
    cli(*step)
    assert (data / "feats.ark").read_bytes() != values
    with pytest.raises(UserError, match="weights"):
        kind.require_same(FeatureKind.read(data), "the model", data)


def test_a_wrong_model_or_layer_is_refused(saved):
    step = ("make-feats", "--front-end", "encoder", write_toy_data("data", [0], 1))
    assert "has 2 layers" in refused(*step, "--model", saved[0], "--layer", 3)
    assert "could not be loaded" in refused(*step, "--model", write("empty/x", "").parent)


def test_a_model_from_the_hub_and_its_cached_features():
    data = write_toy_data("data", [0], 2)
    step = ("make-feats", "--front-end", "encoder", "--model", "openai/whisper-tiny", data)
    cli(*step, "--layer", 2)
    dataset = Dataset.read(data, Executor())
    assert (dataset.store.dim, dataset.kind.frame_shift) == (384, 0.02)
    assert "done" not in cli(*step, "--layer", 2)
