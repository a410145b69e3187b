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
from icefall_ext.audio.options import MixingOptions, Part
from icefall_ext.audio.wav import float_wav
from icefall_ext.data.audio_files import opened
from icefall_ext.data.loading import load_samples
from icefall_ext.data.selection import by_speaker
from icefall_ext.data.speeds import SPEED
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError

FOLDER = "noise"
COMPETING_TALKERS = 8  # voices from which each utterance draws one
STEPS_PER_SECOND = 100  # the resolution at which silence in a noise is known
STEPS_PER_BLOCK = 4096
SILENCE = 1e-4  # of a noise's mean power
LARGEST_OFFSET = 1e-3  # of a noise's power, up to which its DC offset stays: 0.004 dB
LONGEST_PAUSE = 30  # steps: a shorter silence belongs to an interrupted or fluctuating noise
LONGEST_FADE = 5  # steps of silence that may stay at either end


def step_size(rate: int) -> int:
    return max(rate // STEPS_PER_SECOND, 2)


class Masker(NamedTuple):
    path: str  # where the file will be once the step has ended
    current_path: str
    span: range  # the samples of the file that may be used
    sounding: np.ndarray  # for each step of the file, whether it is not silent
    speakers: frozenset[str] = frozenset()  # whose voices it holds


def _step_powers(samples: np.ndarray, rate: int) -> np.ndarray:
    """Return the variance within each step. The last is filled up with the samples before it."""
    size = step_size(rate)
    whole = np.pad(samples, (0, -len(samples) % size), "reflect")
    return np.asarray(whole.reshape(-1, size).var(axis=1, dtype=np.float64))


def _sounding(powers: np.ndarray) -> np.ndarray:
    return np.asarray(powers > SILENCE * powers.mean())


def _outside_pauses(sounding: np.ndarray) -> np.ndarray:
    """Return, for each step, whether it lies outside the silent ends and the long pauses."""
    kept = np.ones(len(sounding), bool)
    edges = np.flatnonzero(np.diff(sounding, prepend=True, append=True))
    for start, end in edges.reshape(-1, 2):
        length = end - start
        if length > LONGEST_PAUSE or (
            length > LONGEST_FADE and (start == 0 or end == len(sounding))
        ):
            kept[start:end] = False
    return kept


@dataclass(frozen=True)
class Maskers:
    """This writes mono noise files at one rate into ``out``, which will move to ``dest``.

    The maskers of the parts train and test have no stretch of sound in common.
    """

    rate: int
    options: MixingOptions
    part: Part
    out: Path
    dest: Path

    def recorded(self, files: Sequence[Path]) -> list[Masker]:
        """Return a masker for each file, of which training gets one half and the test the other."""
        maskers = (self._recording(number, path) for number, path in enumerate(files))
        return [masker._replace(span=self._share(len(masker.span))) for masker in maskers]

    def _share(self, count: int) -> range:
        """Return this part's share of so many samples."""
        middle = count // 2
        return {"train": range(middle), "test": range(middle, count), "all": range(count)}[
            self.part
        ]

    def _recording(self, number: int, path: Path) -> Masker:
        """Copy a file only if it has another rate, several channels, an offset or silence."""
        name = str(path.resolve())
        with opened(Recording("", "file", name)) as sound:
            rate, size = sound.samplerate, step_size(sound.samplerate)
            blocks = sound.blocks(STEPS_PER_BLOCK * size, dtype="float32", always_2d=True)
            measured = [(_step_powers(b[:, 0], rate), b[:, 0].sum(dtype=float)) for b in blocks]
            powers = np.concatenate([[], *(own for own, _ in measured)])
            if not np.isfinite(powers).all():
                raise UserError(f"{path} has samples that are not finite numbers.")
            if not powers.any():
                raise UserError(f"{path} is silent, so it cannot serve as noise.")
            kept = _outside_pauses(sounding := _sounding(powers))
            if kept.sum() < STEPS_PER_SECOND / 10:
                raise UserError(f"{path} has under 0.1 s of sound. Give a longer noise.")
            offset = sum(total for _, total in measured) / sound.frames
            is_centred = offset**2 < LARGEST_OFFSET * powers.mean()
            if kept.all() and is_centred and (rate, sound.channels) == (self.rate, 1):
                return Masker(name, name, range(sound.frames), sounding)
            sound.seek(0)
            first = sound.read(dtype="float32", always_2d=True)[:, 0]
        if not kept.all():
            console.say(f"  {path}: {(~kept).sum() * size / rate:.2f} s of silence are left out")
            first = first[np.repeat(kept, size)[: len(first)]]
        # Without its offset, which would ring at the ends when the rate is converted.
        return self._write(f"recording{number}", resampled(first - first.mean(), rate, self.rate))

    def _rng(self, *names: str) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, *(zlib.crc32(n.encode()) for n in names)])

    def generated(self, kind: str, speech: Sequence[Utterance], targets: set[str]) -> list[Masker]:
        """Generate maskers from ``speech``, so that each target speaker has one of other voices."""
        label = kind if self.part == "all" else f"{kind}_{self.part}"
        rng, count = self._rng(label), round(self.options.noise_seconds * self.rate)
        if kind == "icra1":
            return [self._write(label, noise.icra1_like(count, self.rate, rng))]
        if kind == "white":
            return [self._write(label, noise.white(count, rng))]
        if kind == "bump":
            return [self._write(label, noise.bump(count, self.rate, rng))]
        if kind == "speech-shaped":
            material = self._running(speech, count, self._rng("spectrum"))
            return [self._write(label, noise.speech_shaped(count, self.rate, material, rng))]
        if kind == "modulated":
            material = self._own_speech(speech, count, "envelope")
            return [self._write(label, noise.speech_modulated(count, self.rate, material, rng))]
        groups = by_speaker(speech)
        groups = [groups[index] for index in self._rng("voices").permutation(len(groups))]
        groups.sort(key=lambda group: group[0].speaker in targets)
        if len(groups) == 1 and groups[0][0].speaker in targets:
            raise UserError(
                f"--noise {kind} needs another voice than {groups[0][0].speaker}'s. "
                "Give --masker-data with other speakers."
            )
        wanted = COMPETING_TALKERS if kind == "talker" else self.options.talkers + 1
        voices = {g[0].speaker: self._own_speech(g, count, g[0].speaker) for g in groups[:wanted]}
        if kind == "babble":
            return list(self._babbles(label, voices, targets, rng))
        return [
            self._write(f"{label}{number}", samples, [speaker])
            for number, (speaker, samples) in enumerate(voices.items())
        ]

    def _babbles(
        self, label: str, voices: dict[str, np.ndarray], targets: set[str], rng: np.random.Generator
    ) -> Iterator[Masker]:
        count = round(self.options.noise_seconds * self.rate)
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
            yield self._write(f"{label}{number}", samples, names)

    def _own_speech(self, speech: Sequence[Utterance], count: int, name: str) -> np.ndarray:
        """Return this part's share of running speech, which ``name`` seeds alike for all parts."""
        both = self._running(speech, count if self.part == "all" else 2 * count, self._rng(name))
        share = self._share(len(both))
        return both[share.start : share.stop]

    def _running(
        self, speech: Sequence[Utterance], count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Join random utterances into running speech, of ``count`` samples if there are enough.

        Of several copies of one utterance only one is taken, lest both parts get it.
        """
        originals_last = sorted(speech, key=lambda u: (SPEED not in u.conditions, u.id))
        speech = list({u.conditions.get("source_id", u.id): u for u in originals_last}.values())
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
        samples = samples - samples.mean()
        file = f"{FOLDER}/{name}_{self.rate}.wav"
        (self.out / FOLDER).mkdir(exist_ok=True)
        (self.out / file).write_bytes(float_wav(samples / (2 * np.abs(samples).max()), self.rate))
        paths = str(self.dest.resolve() / file), str(self.out / file)
        sounding = _sounding(_step_powers(samples, self.rate))
        return Masker(*paths, range(len(samples)), sounding, frozenset(speakers))
