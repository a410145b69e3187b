"""Load a recogniser through transformers. Only safetensors are read, and none of its code runs."""

from typing import Any

import torch
import transformers

from icefall_ext.kernels.devices import device_named
from icefall_ext.outside.ctc import CtcModel
from icefall_ext.outside.options import HUB, OutsideOptions
from icefall_ext.outside.whisper import Whisper
from icefall_ext.pipeline.errors import UserError


def load_model(name: str, options: OutsideOptions, threads: int) -> CtcModel | Whisper:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(threads)
    device = device_named(options.device)
    source: dict[str, Any] = {"revision": options.revision, "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **source)
        is_whisper = config.model_type == "whisper"
        if not is_whisper and not any("ForCTC" in kind for kind in config.architectures or ()):
            raise UserError(f"{HUB}{name} is neither Whisper nor a model with a CTC output layer.")
        kind = (
            transformers.AutoModelForSpeechSeq2Seq if is_whisper else transformers.AutoModelForCTC
        )
        model = kind.from_pretrained(name, use_safetensors=True, dtype=torch.float32, **source)
        extractor = transformers.AutoFeatureExtractor.from_pretrained(name, **source)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
    except (OSError, ValueError, TypeError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"{HUB}{name} could not be loaded: {reason}") from None
    model = model.eval().requires_grad_(False).to(device)
    return (Whisper if is_whisper else CtcModel)(model, extractor, tokenizer, options)
