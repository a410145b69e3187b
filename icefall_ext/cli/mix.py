"""The command inside a noisy manifest: the source's audio in, the mixture out as float WAV."""

import os
import sys
import tempfile

from icefall_ext.audio.wav import float_wav
from icefall_ext.data.loading import mixed
from icefall_ext.data.mixture import Mixture
from icefall_ext.data.utterance import Recording
from icefall_ext.pipeline.errors import UserError


def main() -> None:
    with os.fdopen(os.dup(1), "wb") as output, tempfile.NamedTemporaryFile() as source:
        os.dup2(2, 1)  # what a hook prints must stay out of the audio
        source.write(sys.stdin.buffer.read())
        source.flush()
        mixture = Mixture.of_arguments(Recording("", "file", source.name), sys.argv[1:])
        try:
            output.write(float_wav(mixed(mixture), mixture.settings.rate))
        except UserError as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
