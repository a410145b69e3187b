"""This module is the Python API, which recognises audio without a data directory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from icefall_ext.audio.pauses import may_hold_speech
from icefall_ext.data.sounds import Audio, Sound
from icefall_ext.data.utterance import LONGEST_UTTERANCE
from icefall_ext.decoding.decode_dir import read_model_and_graph
from icefall_ext.decoding.model_front_end import (
    ModelFrontEnd,
    Piece,
    spans_between_pauses,
)
from icefall_ext.decoding.options import REMEMBERED, DecodeOptions, Passes, Weights
from icefall_ext.decoding.recognition import Decoder, usual_passes
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.options import FmllrOptions
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import read_json
from icefall_ext.search.options import SearchOptions


class Word(NamedTuple):
    """This is a recognised word. Its confidence is the probability that it is right."""

    word: str
    start: float  # seconds
    end: float
    confidence: float


@dataclass
class Transcription:
    """This holds what was recognised in one recording."""

    words: list[Word] = field(default_factory=list)  # none if the recording holds no speech
    # In a closed set, the posterior of each alternative, from the likeliest.
    posteriors: dict[str, float] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)

    @property
    def has_speech(self) -> bool:
        return bool(self.words)


class Recognizer(ModelFrontEnd):
    """``Recognizer("exp/tri1").recognize(samples, 16000)`` returns a list of words.

    The graph is ``graph`` or else the model directory's ``graph/``. The options are those that
    ``steps/decode.sh --remember true`` stored. Without them, the weights come from the model's
    ``tuning/`` if it has one. A model directory never names code to run, so a user's own front end
    has to be given again as ``front_end``.
    """

    def __init__(
        self,
        model_dir: str | Path,
        graph: str | Path | None = None,
        front_end: str = "",
        resample: bool = False,
    ) -> None:
        directory = Path(model_dir)
        model, self._graph = read_model_and_graph(directory, Path(graph or directory / "graph"))
        self._weights, self._passes = _decoding_options(directory, model)
        super().__init__(model, directory, front_end, resample)

    @property
    def pools_speakers(self) -> bool:
        """Return whether the model takes means or fMLLR transforms over a speaker's utterances."""
        fmllr = self._passes.fmllr
        adapts = fmllr is not None and "utterance" not in fmllr.adapt_by
        return adapts or self._model.pipeline.cmvn == "speaker"

    def recognize(self, samples: ArrayLike, sample_rate: int, closed_set: str = "") -> list[str]:
        """Return the words in mono samples, which are floats with full scale at 1, or int16."""
        return self.recognize_all([samples], sample_rate, closed_set)[0]

    def recognize_all(
        self,
        signals: Sequence[ArrayLike],
        sample_rate: int,
        closed_set: str = "",
        same_speaker: bool = False,
    ) -> list[list[str]]:
        """Return the words in each signal.

        With ``same_speaker``, means and fMLLR transforms are estimated on all signals together.
        """
        sounds = self.sounds(signals, sample_rate, "")
        found = self.decode(sounds, closed_set, same_speaker, detect_speech=False)
        return [[word.word for word in one.words] for one in found]

    def transcribe(
        self, audio: Audio, sample_rate: int = 0, closed_set: str = "", channel: str = ""
    ) -> Transcription:
        """Return the words in a file or in samples, with their times and confidences."""
        return self.transcribe_all([audio], sample_rate, closed_set, channel=channel)[0]

    def transcribe_all(
        self,
        recordings: Sequence[Audio],
        sample_rate: int = 0,
        closed_set: str = "",
        same_speaker: bool = False,
        channel: str = "",
    ) -> list[Transcription]:
        """Transcribe each recording. ``same_speaker`` is as in ``recognize_all``."""
        self.require_times()
        return self.decode(self.sounds(recordings, sample_rate, channel), closed_set, same_speaker)

    def decode(
        self,
        sounds: Sequence[Sound],
        closed_set: str,
        same_speaker: bool,
        detect_speech: bool = True,
    ) -> list[Transcription]:
        """Recognise sounds, the long ones piece by piece. A piece without speech has no words."""
        alternatives = self.alternatives(closed_set)
        pieces: list[Piece] = []
        owners = []
        for number, sound in enumerate(sounds):
            is_long = sound.seconds > LONGEST_UTTERANCE
            if is_long and alternatives:
                raise UserError(
                    f"{sound.name} lasts over {LONGEST_UTTERANCE:.0f} s, and a closed set gives "
                    "one answer for it. Cut it into tokens, or use a graph with another grammar."
                )
            for start, end in spans_between_pauses(sound) if is_long else [(0.0, sound.seconds)]:
                if (detect_speech or is_long) and not may_hold_speech(
                    sound.read(start, end), sound.rate
                ):
                    continue
                pieces.append(Piece(sound, start, end, "" if same_speaker else str(len(pieces))))
                owners.append(number)
        found = [Transcription() for _ in sounds]
        for numbers, dataset in self.datasets(pieces, {"closed_set": closed_set}, Executor()):
            model, graph, weights = self._model, self._graph, self._weights
            decoder = Decoder.prepared(model, graph, dataset, self._passes, weights)
            hypotheses = decoder.recognise(weights, detailed=True)[0]
            timed = hypotheses.timed(graph.words, dataset.kind.frame_shift)
            for number, words, posteriors in zip(
                numbers, timed, hypotheses.posteriors, strict=True
            ):
                own, start = found[owners[number]], pieces[number].start
                own.words += [
                    Word(word, round(start + first, 3), round(start + last, 3), round(sure, 4))
                    for word, first, last, sure in words
                ]
                own.posteriors = {alternatives[n]: share for n, share in posteriors.tolist()}
                own.posteriors |= {text: 0.0 for text in alternatives if text not in own.posteriors}
        return found

    def alternatives(self, closed_set: str = "") -> list[str]:
        """Return a closed set's transcripts, or none if the graph has another grammar."""
        sets = self._graph.closed_sets
        if (len(sets) > 1 or closed_set) and closed_set not in sets:
            raise UserError(
                f"name one of the graph's closed sets: {', '.join(sets) or 'it has none'}."
            )
        return list(sets[closed_set or next(iter(sets))]) if sets else []


def _decoding_options(directory: Path, model: AcousticModel) -> tuple[Weights, Passes]:
    """Return the options that ``decode.sh --remember true`` stored, or else the defaults."""
    if not (path := directory / REMEMBERED).is_file():
        tuning = directory / "tuning"
        weights = DecodeOptions(weights=tuning if tuning.is_dir() else None).chosen_weights()
        return weights, usual_passes(model)
    stored, fmllr = read_json(path), None
    if stored["adapt"] == "true" or (stored["adapt"] == "auto" and model.is_speaker_adapted):
        fields = tuple(stored["adapt_by"])
        pruning = {name: stored.get(name, 0) for name in ("adapt_beam", "adapt_max_active")}
        fmllr = FmllrOptions(fields, stored["fmllr_prior"], stored["silence_weight"], **pruning)
    return Weights.read(path), Passes(SearchOptions(stored["beam"], stored["max_active"]), fmllr)
