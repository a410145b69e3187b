"""Kaldi runs this program for audio that lhotse computes, with the arguments [--pcm] CUT.

CUT is a cut as JSON. Its samples are printed as a WAV file of floats, or of 16-bit integers.
Stored data directories name this module and its arguments, so neither may change.
"""

import sys

import orjson

from icefall_ext.audio.wav import float_wav, scaled_pcm_wav
from icefall_ext.data.lhotse_audio import as_recording, load_span
from icefall_ext.pipeline.errors import UserError


def main() -> None:
    encode = scaled_pcm_wav if sys.argv[1] == "--pcm" else float_wav
    recording = as_recording("", orjson.loads(sys.argv[-1]))
    try:
        samples = load_span(recording, range(recording.num_samples))
    except UserError as error:
        sys.exit(f"error: {error}")
    sys.stdout.buffer.write(encode(samples, recording.rate))


if __name__ == "__main__":
    main()
