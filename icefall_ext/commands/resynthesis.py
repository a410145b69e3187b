"""The steps that turn features back into sound, and measure how well."""

from pathlib import Path

from icefall_ext.audio.options import Channel
from icefall_ext.commands.noise import audio_step, discard_features
from icefall_ext.data.data_dir import audio_files, read_data_dir, write_data_dir
from icefall_ext.features.index import feature_files
from icefall_ext.listening.options import INVERSE_FILES, SynthesisOptions
from icefall_ext.listening.provenance import read_marked
from icefall_ext.pipeline import console
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.fingerprints import input_digest
from icefall_ext.pipeline.step import Step


def train_resynthesis(
    data: Path, model: Path, *, channel: Channel = "", executor: Executor = Executor()
) -> None:
    """Learn the linear map from <data>'s features to the spectral envelopes of its audio."""
    step = Step("inverse", model, [*audio_files(data), *feature_files(data)], channel)
    if step.is_due():
        from icefall_ext.data.loading import all_files_read
        from icefall_ext.features.store import FeatureStore
        from icefall_ext.listening.inverse import train_inverse

        utterances = read_data_dir(data)
        with step.running() as out:
            step.watch(all_files_read(utterances))
            store = FeatureStore(data, [utterance.id for utterance in utterances])
            inverse = train_inverse(utterances, store, channel, executor)
            inverse.write(out)
            console.say(f"  the features give the envelopes to within {inverse.error:.1f} dB RMS")


def resynthesise(
    model: Path,
    data: Path,
    dest: Path,
    *,
    options: SynthesisOptions = SynthesisOptions(),
    executor: Executor = Executor(),
) -> None:
    """Turn <data>'s features into WAV files in <dest>/wav, and make <dest> their data directory."""
    read = [*(model / name for name in INVERSE_FILES), *feature_files(data)]
    step = audio_step([data], dest, ["resynthesis", options, [input_digest(path) for path in read]])
    if step.is_due():
        from icefall_ext.data.stimuli import WavFolder
        from icefall_ext.features.store import FeatureStore
        from icefall_ext.listening.inverse import Inverse
        from icefall_ext.listening.resynthesis import Synthesiser, write_resynthesis

        inverse, utterances = Inverse.read(model), read_marked(data)
        store = FeatureStore(data, [utterance.id for utterance in utterances])
        inverse.require_fitting(store, model, data)
        with step.running() as out:
            synthesiser, folder = Synthesiser(inverse, options), WavFolder(out, dest)
            write_data_dir(out, write_resynthesis(utterances, store, synthesiser, folder, executor))
        discard_features(dest)


def compare_feats(reference: Path, data: Path) -> None:
    """Print how close <data>'s features are to those of the same utterances in <reference>."""
    from icefall_ext.listening.closeness import closeness
    from icefall_ext.report.text import aligned

    for directory in (reference, data):
        feature_files(directory)  # refuses one without features
    measures = closeness(reference, data, [utterance.id for utterance in read_data_dir(data)])
    rows = [*measures.iterrows(), ("mean", measures.mean(skipna=False))]
    lines = [[str(name), *(f"{value:.3f}" for value in values)] for name, values in rows]
    print("\n".join(aligned([["dimension", *measures], *lines])))
