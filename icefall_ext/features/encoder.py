"""Compute the hidden states of a pretrained speech encoder, through transformers."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from icefall_ext.audio.filters import resampled
from icefall_ext.data.loading import FULL_SCALE
from icefall_ext.features.encoder_files import weights_digest
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.extras import require_extra

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import Encoder

RATE = 16_000
SHIFT = 320  # samples: all of these encoders give a frame every 20 ms
WINDOW = 1400  # most frames encoded at once; Whisper has positions for 1500
OVERLAP = 100  # frames of context on either side of those that a window gives
Encode = Callable[[np.ndarray], Any]  # samples -> a tensor of (samples / SHIFT, dimensions)


class EncoderExtractor:
    """This encodes each signal by itself. Frame t is centred on about (t + 1/2) * 20 ms."""

    def __init__(self, options: "Encoder", rate: int) -> None:
        self._options, self._rate = options, rate
        self.frame_shift = round(rate * SHIFT / RATE)
        self._weights = weights_digest(options.model, options.revision)
        _load(options, self._weights)

    def __call__(self, signals: Ragged) -> Ragged:
        import torch

        with torch.inference_mode():
            return Ragged.of([self._encoded(signal) for signal in signals])

    def _encoded(self, signal: np.ndarray) -> np.ndarray:
        encode = _load(self._options, self._weights)
        signal = resampled(signal, self._rate, RATE) / np.float32(FULL_SCALE)
        frames = max(round(len(signal) / SHIFT), 1)
        signal = np.pad(signal, (0, 2 * SHIFT))
        parts = []
        for start in range(0, frames, WINDOW - 2 * OVERLAP):
            end = min(start + WINDOW - 2 * OVERLAP, frames)
            first, last = max(start - OVERLAP, 0), min(end + OVERLAP, frames)
            states = encode(signal[first * SHIFT : max(last, 2) * SHIFT])
            if len(states) < end - first:
                raise UserError(f"{self._options.model} has no frame every 20 ms at this layer.")
            parts.append(states[start - first : end - first].float().cpu().numpy())
        return np.concatenate(parts)


@cache
def _load(options: "Encoder", weights: str) -> Encode:
    """Load an encoder as a function. Only safetensors are read, and none of its code is run.

    ``weights`` is their digest, so that changed files are loaded again.
    """
    require_extra("pretrained", "a pretrained encoder", "torch", "transformers")
    import torch
    import transformers

    from icefall_ext.kernels.devices import device_named, has_fast_bfloat16

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source: dict[str, Any] = {"revision": options.revision, "trust_remote_code": False}
    try:
        model = transformers.AutoModel.from_pretrained(
            options.model, use_safetensors=True, **source
        )
        preparer = transformers.AutoFeatureExtractor.from_pretrained(options.model, **source)
    except (OSError, ValueError) as error:
        raise UserError(
            f"the encoder {options.model} could not be loaded: {str(error).splitlines()[0]}"
        ) from None
    is_whisper = model.config.model_type == "whisper"
    if getattr(model, "adapter", None) is not None:
        # It follows the last hidden state, and lowers the frame rate.
        model.adapter, model.config.add_adapter = None, False
    if not is_whisper and getattr(model.config, "inputs_to_logits_ratio", 0) != SHIFT:
        raise UserError(f"{options.model} is neither Whisper nor of wav2vec 2.0's family.")
    layers = model.encoder.layers
    if options.layer > len(layers):
        raise UserError(f"{options.model} has {len(layers)} layers, so --layer is too high.")
    # Of Whisper's hidden_states, only the last has passed the final LayerNorm.
    is_last = options.layer < 0 or (is_whisper and options.layer == len(layers))
    is_inner = not (is_last or options.final_norm)
    if options.layer >= 0:
        del layers[options.layer + (1 if is_inner and not is_whisper else 0) :]
    device = device_named()
    precision = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    model = (model.encoder if is_whisper else model).eval().to(device, precision)

    def whisper(samples: np.ndarray) -> Any:
        """Run Whisper's layers directly, as its own forward pass pads all input to 30 s."""
        mel = preparer(samples, sampling_rate=RATE, padding="longest", return_tensors="pt")
        gelu = torch.nn.functional.gelu
        states = gelu(model.conv2(gelu(model.conv1(mel.input_features.to(device, precision))))).mT
        states = states + model.embed_positions.weight[: states.shape[1]]
        for layer in model.layers:
            states = layer(states, None)
        return (states if is_inner else model.layer_norm(states))[0]

    def wav2vec(samples: np.ndarray) -> Any:
        """Run a wav2vec 2.0 model, padded because its first frame takes 400 samples."""
        wave = preparer(np.pad(samples, 40), sampling_rate=RATE, return_tensors="pt")
        found = model(wave.input_values.to(device, precision), output_hidden_states=is_inner)
        return (found.hidden_states[options.layer] if is_inner else found.last_hidden_state)[0]

    return whisper if is_whisper else wav2vec
