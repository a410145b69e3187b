"""Make the noise files of a noisy data directory, by generating them or from the user's own."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.audio import noise
from icefall_ext.audio.filters import resampled
from icefall_ext.audio.options import MixingOptions
from icefall_ext.audio.wav import float_wav
from icefall_ext.data.loading import load_samples, opened
from icefall_ext.data.selection import by_speaker
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError

FOLDER = "noise"
COMPETING_TALKERS = 8  # voices from which each utterance draws one
BLOCK = 1 << 20  # samples


class Masker(NamedTuple):
    path: str  # where the file will be once the step has ended
    current_path: str
    length: int
    speakers: frozenset[str] = frozenset()  # whose voices it holds


@dataclass(frozen=True)
class Maskers:
    """This writes mono noise files at one rate into ``out``, which will move to ``dest``."""

    rate: int
    options: MixingOptions
    out: Path
    dest: Path

    def recorded(self, files: Sequence[Path]) -> list[Masker]:
        """Return a masker for each file. Only those of another rate or not mono are copied."""
        maskers = []
        for number, path in enumerate(files):
            name = str(path.resolve())
            with opened(Recording("", "file", name)) as sound:
                blocks = sound.blocks(BLOCK, dtype="float32", always_2d=True)
                if not any(block[:, 0].any() for block in blocks):
                    raise UserError(f"{path} is silent, so it cannot serve as noise.")
                if (sound.samplerate, sound.channels) == (self.rate, 1):
                    maskers.append(Masker(name, name, sound.frames))
                    continue
                sound.seek(0)
                first = sound.read(dtype="float32", always_2d=True)[:, 0]
                samples = resampled(first, sound.samplerate, self.rate)
            maskers.append(self._write(f"recording{number}", samples))
        return maskers

    def generated(self, kind: str, speech: Sequence[Utterance], targets: set[str]) -> list[Masker]:
        """Generate maskers from ``speech``, so that each target speaker has one of other voices."""
        rng = np.random.default_rng([self.options.seed, zlib.crc32(kind.encode())])
        count = round(self.options.noise_seconds * self.rate)
        if kind == "icra1":
            return [self._write(kind, noise.icra1_like(count, self.rate, rng))]
        if kind in ("speech-shaped", "modulated"):
            make = noise.speech_shaped if kind == "speech-shaped" else noise.speech_modulated
            material = self._running(speech, count, rng)
            return [self._write(kind, make(count, self.rate, material, rng))]
        groups = by_speaker(speech)
        groups = [groups[index] for index in rng.permutation(len(groups))]
        groups.sort(key=lambda group: group[0].speaker in targets)
        if len(groups) == 1 and groups[0][0].speaker in targets:
            raise UserError(
                f"--noise {kind} needs another voice than {groups[0][0].speaker}'s. "
                "Give --masker-data with other speakers."
            )
        wanted = COMPETING_TALKERS if kind == "talker" else self.options.talkers + 1
        voices = {group[0].speaker: self._running(group, count, rng) for group in groups[:wanted]}
        if kind == "babble":
            return list(self._babbles(voices, targets, count, rng))
        return [
            self._write(f"talker{number}", samples, [speaker])
            for number, (speaker, samples) in enumerate(voices.items())
        ]

    def _babbles(
        self, voices: dict[str, np.ndarray], targets: set[str], count: int, rng: np.random.Generator
    ) -> Iterator[Masker]:
        talkers = self.options.talkers
        talker_sets = dict.fromkeys(
            tuple(islice(cycle(name for name in voices if name != target), talkers))
            for target in sorted(targets)
        )
        if (fewest := min(len(set(names)) for names in talker_sets)) < talkers:
            console.warn(
                f"babble of {talkers} talkers has only {fewest} different voices. "
                "Give --masker-data with more speakers."
            )
        for number, names in enumerate(talker_sets):
            samples = noise.babble(count, [voices[name] for name in names], rng)
            yield self._write(f"babble{number}", samples, names)

    def _running(
        self, speech: Sequence[Utterance], count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Join random utterances into running speech, of ``count`` samples if there are enough."""
        pieces: list[np.ndarray] = []
        total = 0
        for index in rng.permutation(len(speech)):
            utterance = speech[index]
            try:
                samples = load_samples(utterance, self.options.channel)
            except UserError as error:
                raise UserError(f"the masker {utterance.id} is unusable: {error}.") from None
            if np.ptp(samples):
                samples = resampled(samples, utterance.audio.rate, self.rate)
                pieces.append(noise.running_speech(samples, self.rate).astype(np.float32))
                total += len(pieces[-1])
            if total >= count:
                break
        if not pieces:
            raise UserError(f"the speech of the masker {speech[0].speaker} is silent.")
        return np.concatenate(pieces)

    def _write(self, name: str, samples: np.ndarray, speakers: Sequence[str] = ()) -> Masker:
        """Write a masker with its peak at half of full scale, so that it can be listened to."""
        file = f"{FOLDER}/{name}_{self.rate}.wav"
        (self.out / FOLDER).mkdir(exist_ok=True)
        (self.out / file).write_bytes(float_wav(samples / (2 * np.abs(samples).max()), self.rate))
        paths = str(self.dest.resolve() / file), str(self.out / file)
        return Masker(*paths, len(samples), frozenset(speakers))
