"""Stock lhotse runs this program for a mixture, with the arguments SETTINGS NOISE [PROCESS...].

It reads the speech on its standard input, and prints the mixture as a float WAV file. Stored
manifests name this module and its arguments, so neither may change. With --pcm before them it
prints 16-bit integers, as Kaldi reads nothing else.
"""

import os
import sys
import tempfile

import numpy as np
import orjson

from icefall_ext.audio.options import Settings
from icefall_ext.audio.wav import float_wav, pcm_wav
from icefall_ext.data.loading import FULL_SCALE, mixed
from icefall_ext.data.utterance import Mixture, Recording
from icefall_ext.pipeline.errors import UserError


def _pcm(samples: np.ndarray, rate: int) -> bytes:
    """Round to 16 bits. What would overload is scaled down whole, which keeps its SNR."""
    steps = samples * (FULL_SCALE / max(np.abs(samples).max() * FULL_SCALE / 32767, 1))
    return pcm_wav(np.round(steps).astype(np.int16), rate)


def main() -> None:
    encode = _pcm if sys.argv[1] == "--pcm" else float_wav
    stored, noise, *process = sys.argv[2:] if encode is _pcm else sys.argv[1:]
    with os.fdopen(os.dup(1), "wb") as output, tempfile.NamedTemporaryFile() as source:
        os.dup2(2, 1)  # what a hook prints must stay out of the audio
        source.write(sys.stdin.buffer.read())
        source.flush()
        speech, settings = Recording("", "file", source.name), Settings(**orjson.loads(stored))
        mixture = Mixture(speech, settings, noise, tuple(process))
        try:
            output.write(encode(mixed(mixture), settings.rate))
        except UserError as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
