"""Tokens of a closed-set corpus, and the inventory that carries them from stage 0 to stage 1."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import orjson

from icefall_ext.data.phone_labels import Segment, Span, within
from icefall_ext.data.utterance import LONGEST_UTTERANCE, Recording, Utterance
from icefall_ext.pipeline.errors import UserError

INVENTORY = "inventory.jsonl"


@dataclass(slots=True)
class Token:
    """One word in a file of its own. Times count from the start of the utterance."""

    part: str  # the data directory that it goes to
    utterance: Utterance
    speech: Span | None = None
    phones: list[Segment] = field(default_factory=list)

    @property
    def recording(self) -> Recording:
        assert self.utterance.recording is not None
        return self.utterance.recording

    def place(self, speech: Span | None, phones: Iterable[Segment] = ()) -> None:
        """Say where the speech and its phones lie. What passes the end of the file is dropped."""
        length = self.utterance.seconds
        inside = speech and speech[0] < min(speech[1], length)
        self.speech = (speech[0], min(speech[1], length)) if speech and inside else None
        self.phones = within(phones, 0, length)

    def cut_to_speech(self) -> "Token":
        if self.speech is None:
            return self
        start, end = (round(t * self.recording.rate) / self.recording.rate for t in self.speech)
        utterance = replace(self.utterance, start=start, duration=end - start)
        return Token(self.part, utterance, (0, end - start), within(self.phones, start, end))

    def with_speech_condition(self) -> Utterance:
        if self.speech is None:
            return self.utterance
        speech = f"{self.speech[0]:.4f}-{self.speech[1]:.4f}"
        return replace(self.utterance, conditions={**self.utterance.conditions, "speech": speech})


def probed(path: str, problems: list[str]) -> Recording | None:
    """A file's rate and size, or None if it is unusable. The caller gives it its id."""
    from icefall_ext.data.loading import probe

    recording = Recording("", "file", path)
    try:
        probe(recording)
        if not recording.num_samples:
            raise UserError(f"{path}: has no samples")
        if recording.num_samples > LONGEST_UTTERANCE * recording.rate:
            raise UserError(f"{path}: longer than the limit of {LONGEST_UTTERANCE:.0f} s")
    except UserError as error:
        problems.append(str(error))
        return None
    return recording


def odd_rates(tokens: Sequence[Token]) -> list[str]:
    """The files at another rate than most."""
    from statistics import mode

    usual = mode([token.recording.rate for token in tokens] or [0])
    return [
        f"{recording.source}: at {recording.rate} Hz, where most files are at {usual} Hz"
        for token in tokens
        if (recording := token.recording).rate != usual
    ]


def write_inventory(path: Path, tokens: Iterable[Token], roots: Sequence[Path]) -> None:
    """Each file is named from one of the roots, so that those can move."""
    prefixes = [f"{root}/" for root in roots]
    with path.open("wb") as stream:
        for token in sorted(tokens, key=lambda token: token.utterance.id):
            u, r = token.utterance, token.recording
            root = next(k for k, prefix in enumerate(prefixes) if r.source.startswith(prefix))
            audio = [root, r.source[len(prefixes[root]) :], r.rate, r.num_samples, r.num_channels]
            said = [u.id, u.speaker, u.gender, u.text, u.conditions]
            row = [token.part, said, audio, token.speech, [tuple(p) for p in token.phones]]
            stream.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def read_inventory(path: Path, roots: Sequence[Path]) -> list[Token]:
    tokens = []
    with path.open("rb") as stream:
        for part, said, (root, file, *size), speech, phones in map(orjson.loads, stream):
            name, speaker, gender, text, conditions = said
            recording = Recording(name, "file", f"{roots[root]}/{file}", *size)
            utterance = Utterance(
                name, recording, speaker, text, gender=gender, conditions=conditions
            )
            segments = [Segment(*phone) for phone in phones]
            tokens.append(Token(part, utterance, speech and tuple(speech), segments))
    return tokens
