"""This step augments training data by playing it at other speeds."""

from pathlib import Path
from typing import Annotated

from icefall_ext.audio.options import Channel
from icefall_ext.commands.inputs import require_apart
from icefall_ext.commands.noise import writing_audio
from icefall_ext.data.data_dir import description_files, is_lhotse, write_data_dir
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step


def perturb_data_dir_speed(
    speeds: Annotated[tuple[float, ...], "", Limits(0.5, 2)],
    data: Path,
    dest: Path,
    *,
    channel: Channel = "",
) -> None:
    """Write each utterance at each of <speeds>, such as 0.9,1,1.1, with new audio in <dest>/wav.

    Unlike in Kaldi a copy keeps its speaker, so that speakers can still be held out.
    """
    if not speeds:
        raise UserError("give one or more speeds.")
    require_apart(dest, data)
    step = Step("data", dest, description_files(data), [speeds, channel])
    if step.is_due():
        from icefall_ext.audio.wav import pcm_wav
        from icefall_ext.data.speeds import at_speed
        from icefall_ext.data.stimuli import WavFolder

        with writing_audio(step, data) as (utterances, out):
            folder = WavFolder(out, dest, pcm_wav)
            copies = {
                copy.id: copy
                for utterance in console.progress(utterances, len(utterances), "resampling")
                for copy in (at_speed(utterance, speed, channel, folder) for speed in speeds)
            }
            write_data_dir(out, [copies[name] for name in sorted(copies)], is_lhotse(data))
