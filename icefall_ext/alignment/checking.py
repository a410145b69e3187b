"""Find the transcripts of a data directory that do not match their audio."""

from pathlib import Path

from icefall_ext.alignment.output import write_scores
from icefall_ext.alignment.utterances import Spoken, align_utterances
from icefall_ext.alignment.vocabulary import Lexicon, Vocabulary, read_words
from icefall_ext.audio.options import CLEAN
from icefall_ext.decoding.time_marks import can_tell_times
from icefall_ext.features.dataset import Dataset
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.pipeline import console
from icefall_ext.pipeline.executor import Executor


def check_transcripts(
    data: Path, lang: Path, model_dir: Path, executor: Executor, out: Path
) -> None:
    """Write the utterances' scores and doubtful places, timed from each one's start."""
    model, dataset = AcousticModel.read(model_dir), Dataset.read(data, executor, need_text=True)
    dataset.require_kind(model.features, model.stored_dim, model_dir)
    # In added noise a right transcript may fit badly too.
    if not (dataset := dataset.subset([u.snr == CLEAN for u in dataset.utterances])).utterances:
        console.log("All utterances have added noise, so none is checked.")
        return
    if not can_tell_times(dataset, "tell where transcripts are doubtful"):
        return
    entries, pause = read_words(lang)
    lexicon, seconds = Lexicon(entries), (dataset.lengths * dataset.kind.frame_shift).tolist()
    texts = [lexicon.tokens(utterance.text or "") for utterance in dataset.utterances]
    vocabulary = Vocabulary.of(model, lexicon, pause, (word for text in texts for word in text))
    spoken = [Spoken(words, 0.0, end) for words, end in zip(texts, seconds, strict=True)]
    alignments = align_utterances(model, vocabulary, dataset, spoken)
    names = [utterance.id for utterance in dataset.utterances]
    write_scores(dict(zip(names, alignments, strict=True)), "utterance", out)
