"""This module aligns recordings of any length, for the command ``align`` and for Python."""

import tempfile
from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from icefall_ext.alignment.anchors import Cut, Timed, cuts_of
from icefall_ext.alignment.folder import Pair, read_texts
from icefall_ext.alignment.options import ESPEAK, lexicon_of
from icefall_ext.alignment.results import Alignment
from icefall_ext.alignment.utterances import Spoken, align_utterances
from icefall_ext.alignment.vocabulary import Lexicon, Token, Vocabulary, read_words
from icefall_ext.data.sounds import Audio, Sound
from icefall_ext.decoding.model_front_end import ModelFrontEnd, Piece, spans_between_pauses
from icefall_ext.decoding.options import Weights
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.lang.options import GRAMMAR
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.executor import Executor
from icefall_ext.search.options import SearchOptions

LONGEST_WHOLE = 60.0  # seconds of a recording that is aligned without being cut
SENTENCE = 20  # words, into which a long transcript is split for its bigram
ANCHOR_SEARCH = SearchOptions(beam=10, max_active=500)  # A word that it misses is only no anchor.


class Job(NamedTuple):
    sound: Sound
    text: str
    speaker: str


def jobs_of(pairs: list[Pair], sounds: Sequence[Sound]) -> list[Job]:
    return list(map(Job, sounds, read_texts(pairs), [pair.speaker for pair in pairs]))


class Aligner(ModelFrontEnd):
    """``Aligner("exp/tri1").align("one.wav", "Hello, world.")`` gives the words and phones times.

    ``lexicon`` is a file or a lang directory, and defaults to the model's own. ``espeak`` is
    eSpeak NG's name for the language in which it pronounces the words that the lexicon lacks.
    """

    def __init__(
        self,
        model_dir: str | Path,
        lexicon: str | Path | None = None,
        espeak: str = "",
        front_end: str = "",
        resample: bool = False,
    ) -> None:
        directory = Path(model_dir)
        source = lexicon_of(directory, Path(lexicon) if lexicon else None)
        super().__init__(AcousticModel.read(directory), directory, front_end, resample)
        self.require_times()
        entries, self._pause = read_words(source)
        if not espeak and (source / ESPEAK).is_file():
            espeak = (source / ESPEAK).read_text(encoding="utf-8").strip()
        self._lexicon = Lexicon(entries, espeak)

    def align(self, audio: Audio, text: str, sample_rate: int = 0, channel: str = "") -> Alignment:
        """Align a file, or samples: floats with full scale at 1, or int16."""
        (sound,) = self.sounds([audio], sample_rate, channel)
        return self.align_jobs([Job(sound, text, "")], Executor())[0]

    def align_jobs(self, jobs: Sequence[Job], executor: Executor) -> list[Alignment]:
        """Align recordings. Each piece of a long one is normalised and adapted by itself."""
        texts = [self._lexicon.tokens(job.text) for job in jobs]
        vocabulary = Vocabulary.of(
            self._model, self._lexicon, self._pause, chain.from_iterable(texts)
        )
        if unknown := [f"{count} {word}" for word, count in vocabulary.unknown.most_common()]:
            if vocabulary.unknown.total() == sum(map(len, texts)):
                raise UserError(
                    "no word of the transcripts has a pronunciation in the model's phones. "
                    f"Give a --lexicon that has them:{listing(unknown, 5)}"
                )
            console.warn(
                "these words have no pronunciation in the model's phones, so any speech counts "
                f"as them. Add them to the lexicon, or give --espeak:{listing(unknown)}"
            )
            console.log("\n".join(unknown[20:]))
        pieces: list[Piece] = []
        spoken: list[Spoken] = []
        bounds = [0]
        for job, words in zip(jobs, texts, strict=True):
            cuts = self.cuts(job.sound, words, executor)
            for (start, first), (end, last) in pairwise(cuts):
                speaker = f"/{len(pieces)}" if cuts[2:] else job.speaker
                pieces.append(Piece(job.sound, start, end, speaker))
                spoken.append(Spoken(words[first:last], start, end))
            bounds.append(len(pieces))
        found: dict[int, Alignment] = {}
        for numbers, dataset in self.datasets(pieces, {}, executor):
            own = align_utterances(self._model, vocabulary, dataset, [spoken[n] for n in numbers])
            found.update(zip(numbers, own, strict=True))
        return [Alignment.joined([found[n] for n in range(*own)]) for own in pairwise(bounds)]

    def cuts(self, sound: Sound, words: list[Token], executor: Executor) -> list[Cut]:
        """Return where a recording and its transcript begin, are cut if they are long, and end."""
        if sound.seconds <= LONGEST_WHOLE:
            return [Cut(0.0, 0), Cut(sound.seconds, len(words))]
        ref = [token.word for token in words]
        return cuts_of(ref, self._recognised(sound, words, executor), sound.seconds)

    def _recognised(self, sound: Sound, words: list[Token], executor: Executor) -> list[Timed]:
        """Recognise a recording with a bigram of its transcript."""
        from icefall_ext.lang.grammar import estimated_grammar, write_grammar

        model, spans = self._model, spans_between_pauses(sound)
        vocabulary = Vocabulary.of(model, self._lexicon, self._pause, words)
        lang = vocabulary.without_unknown(model)
        known = [word for word, _ in words if word in lang.word_ids]
        if set(known) <= set(lang.silent_words):
            return []
        sentences = [known[at : at + SENTENCE] for at in range(0, len(known), SENTENCE)]
        with tempfile.TemporaryDirectory() as folder:
            write_grammar(estimated_grammar(lang, sentences, 2), lang, Path(folder, GRAMMAR))
            graph = DecodingGraph.compile(lang, Path(folder), model.topology, model.tree)
        pieces = [Piece(sound, start, end, str(start)) for start, end in spans]
        hyp: list[Timed] = []
        for numbers, dataset in self.datasets(pieces, {}, executor):
            decoder = Decoder(model, graph, dataset, ANCHOR_SEARCH)
            found = decoder.recognise(Weights(), detailed=True)[0]
            for number, timed in zip(
                numbers, found.timed(graph.words, dataset.kind.frame_shift), strict=True
            ):
                start = pieces[number].start
                hyp += [(word, start + first, start + last) for word, first, last, _ in timed]
        return hyp


def align(
    model_dir: str | Path,
    audio: Audio,
    text: str,
    sample_rate: int = 0,
    lexicon: str | Path | None = None,
) -> Alignment:
    """Align one file, or samples, to its text. For several, an ``Aligner`` reads the model once."""
    return Aligner(model_dir, lexicon).align(audio, text, sample_rate)
