"""The tokens that a reader finds, and the inventory that carries them from stage 0 to stage 1."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import orjson

from icefall_ext.data.phone_labels import Segment, Span, within
from icefall_ext.data.utterance import LONGEST_UTTERANCE, Recording, Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import to_nfc

INVENTORY = "inventory.jsonl"
_SEPARATORS = re.compile(r"[\s/]+")


@dataclass(slots=True)
class Token:
    """An utterance as a reader finds it. Times are in seconds from the utterance's start."""

    part: str  # the data directory that it goes to
    utterance: Utterance
    speech: Span | None = None
    phones: list[Segment] = field(default_factory=list)

    @property
    def recording(self) -> Recording:
        return self.utterance.audio

    def place(self, speech: Span | None, phones: Iterable[Segment] = ()) -> None:
        """Record where the speech and its phones lie, up to the end of the file."""
        length = self.utterance.seconds
        inside = speech and speech[0] < min(speech[1], length)
        self.speech = (speech[0], min(speech[1], length)) if speech and inside else None
        self.phones = within(phones, 0, length)

    def cut_to_speech(self) -> "Token":
        """Return the token without what lies before and after its speech."""
        if self.speech is None:
            return self
        start, end = (round(t * self.recording.rate) / self.recording.rate for t in self.speech)
        utterance = replace(self.utterance, start=start, duration=end - start)
        return Token(self.part, utterance, (0, end - start), within(self.phones, start, end))


def utterances_by_part(tokens: Iterable[Token]) -> dict[str, list[Utterance]]:
    """Return the utterances of each data directory, with their speech's span as a condition."""
    parts = defaultdict(list)
    for token in tokens:
        utterance = token.utterance
        if token.speech:
            speech = f"{token.speech[0]:.4f}-{token.speech[1]:.4f}"
            utterance = replace(utterance, conditions={**utterance.conditions, "speech": speech})
        parts[token.part].append(utterance)
    return parts


def recording_id(path: str, corpus: Path) -> str:
    """Return an id for an audio file, made from its path within the corpus."""
    name = _SEPARATORS.sub("_", to_nfc(path).removeprefix(f"{to_nfc(str(corpus))}/"))
    return name.removesuffix(".wav").strip("._")


def segment_id(speaker: str, recording: str, start: float) -> str:
    """Return an id for the utterance that begins ``start`` seconds into a recording."""
    return f"{speaker}-{recording}" + (f"-{round(1000 * start):08d}" if start else "")


@contextmanager
def noting(problems: list[str], prefix: str = "") -> Iterator[None]:
    """Add the block's UserError to ``problems`` and go on, so that one message can list all."""
    try:
        yield
    except UserError as error:
        problems.append(f"{prefix}{error}")


def probed(path: str, problems: list[str]) -> Recording | None:
    """Return a recording without an id, or else add to ``problems`` and return None."""
    from icefall_ext.data.loading import probe

    recording = Recording("", "file", path)
    with noting(problems):
        probe(recording)
        if not recording.num_samples:
            raise UserError(f"{path}: has no samples")
        if recording.num_samples > LONGEST_UTTERANCE * recording.rate:
            raise UserError(f"{path}: longer than the limit of {LONGEST_UTTERANCE:.0f} s")
        return recording
    return None


def odd_rates(tokens: Sequence[Token]) -> list[str]:
    """Return a problem for each file whose sampling rate differs from that of most."""
    from statistics import mode

    usual = mode([token.recording.rate for token in tokens] or [0])
    return [
        f"{recording.source}: at {recording.rate} Hz, where most files are at {usual} Hz"
        for token in tokens
        if (recording := token.recording).rate != usual
    ]


def _prefixes(roots: Sequence[Path]) -> list[str]:
    """Return the roots with a final slash. The last, empty one is for files outside them all."""
    return [*(f"{root}/" for root in roots), ""]


def write_inventory(path: Path, tokens: Iterable[Token], roots: Sequence[Path]) -> None:
    """Write the tokens as JSON lines. Paths count from the roots, so that those can move."""
    prefixes = _prefixes(roots)
    with path.open("wb") as stream:
        for token in sorted(tokens, key=lambda token: token.utterance.id):
            u, r = token.utterance, token.recording
            root = next(k for k, prefix in enumerate(prefixes) if r.source.startswith(prefix))
            audio = [root, r.source[len(prefixes[root]) :], r.rate, r.num_samples, r.num_channels]
            fields = [u.id, u.speaker, u.gender, u.text, u.conditions]
            row = [token.part, fields, audio, token.speech, [tuple(p) for p in token.phones]]
            stream.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def read_inventory(path: Path, roots: Sequence[Path]) -> list[Token]:
    """Return the tokens that ``write_inventory`` wrote, in the order of their ids."""
    tokens, prefixes = [], _prefixes(roots)
    with path.open("rb") as stream:
        for part, fields, (root, file, *size), speech, phones in map(orjson.loads, stream):
            name, speaker, gender, text, conditions = fields
            recording = Recording(name, "file", prefixes[root] + file, *size)
            utterance = Utterance(
                name, recording, speaker, text, gender=gender, conditions=conditions
            )
            segments = [Segment(*phone) for phone in phones]
            tokens.append(Token(part, utterance, speech and tuple(speech), segments))
    return tokens
