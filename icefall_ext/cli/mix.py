"""Kaldi runs this program for a mixture, with the arguments SETTINGS NOISE [PROCESS...].

It reads the speech on its standard input, and prints the mixture as a float WAV file. Stored
manifests name this module and its arguments, so neither may change. With --pcm before them it
prints 16-bit integers, as Kaldi reads nothing else.
"""

import os
import sys
import tempfile

import orjson

from icefall_ext.audio.options import Settings
from icefall_ext.audio.wav import float_wav, scaled_pcm_wav
from icefall_ext.data.loading import mixed
from icefall_ext.data.utterance import Mixture, Recording
from icefall_ext.pipeline.errors import UserError


def main() -> None:
    encode = scaled_pcm_wav if sys.argv[1] == "--pcm" else float_wav
    stored, noise, *process = sys.argv[2:] if encode is scaled_pcm_wav else sys.argv[1:]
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
