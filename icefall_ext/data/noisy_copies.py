"""Describe noisy and processed copies of utterances as mixtures. A copy's id seeds its noise."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from pathlib import Path

import numpy as np

from icefall_ext.audio.filters import MEMORY, filtered, fitted, resampled
from icefall_ext.audio.levels import Span, active_power, power, speech_spans
from icefall_ext.audio.options import CLEAN, MixingOptions, Settings
from icefall_ext.data import loading
from icefall_ext.data.loading import FULL_SCALE, attempt_each, load_samples, mixed
from icefall_ext.data.maskers import Masker, step_size
from icefall_ext.data.speech_times import copy_number, format_spans, parse_spans
from icefall_ext.data.stimuli import WavFolder, write_audio
from icefall_ext.data.utterance import LONGEST_UTTERANCE, Mixture, Recording, Utterance
from icefall_ext.pipeline.console import progress, say
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor

LARGE_FOLDER = 1e9  # bytes of stored audio, from which the user is told of it
DRAWS = 100  # attempts to draw a piece of noise that is not silent
LEAST_COVER = (
    0.75  # A piece sounds during the speech at least so much, relative to its whole noise.
)


def unmixed(
    utterance: Utterance,
    channel: str,
    process: tuple[str, ...],
    filter: str = "none",
    rate: int = 0,
) -> Mixture:
    """Describe a probed utterance as a mixture without noise, at ``rate`` or else at its own."""
    source, span = utterance.audio, loading.sample_span(utterance)
    if source.kind == "file" and not source.source.startswith("/"):
        source = replace(source, source=str(Path(source.source).absolute()))
    channel = loading.chosen_channel(utterance, channel)
    settings = Settings(source.rate, span.start, len(span), channel, filter)
    if rate not in (0, source.rate):
        size = max(round(len(span) * rate / source.rate), 1)
        settings = settings._replace(
            rate=rate, size=size, source_rate=source.rate, source_size=len(span)
        )
    return Mixture(source, settings, "", process)


def with_stored_audio(
    copies: Sequence[Utterance],
    folder: WavFolder,
    executor: Executor,
    staged: Mapping[str, str] | None = None,
) -> list[Utterance]:
    """Return the copies, after writing the samples of the mixtures that lhotse cannot compute.

    ``staged`` says where each noise file lies until the step has ended.
    """
    mixtures = {u.id: m for u in copies if (m := u.audio.mixture) and not (m.is_sum or m.stored)}
    if (size := 4 * sum(m.settings.length for m in mixtures.values())) > LARGE_FOLDER:
        say(f"  the audio will take {size / 1e9:.1f} GB. With --store false it is not written")
    readable = [
        Utterance(name, m._replace(noise=(staged or {}).get(m.noise, m.noise)).recording(name), "")
        for name, m in mixtures.items()
    ]
    stored = {
        u.id: mixtures[u.id]._replace(stored=u.audio.source).recording(u.id)
        for u, _ in (write_audio(readable, "", folder, executor) if readable else ())
    }
    return [replace(u, recording=stored[u.id]) if u.id in stored else u for u in copies]


def processed_copies(
    utterances: Sequence[Utterance], channel: str, process: tuple[str, ...]
) -> list[Utterance]:
    """Return probed utterances with their audio passed through a hook, and all else unchanged."""
    mixtures, problems = attempt_each(lambda u: unmixed(u, channel, process), utterances)
    loading.refuse_unusable(problems)
    # A faulty hook or channel should stop this step and not a later one, so try each layout once.
    layouts = {(m.source.rate, m.source.num_channels, m.settings.channel): m for m in mixtures}
    for mixture in layouts.values():
        mixed(mixture)
    return [u.with_audio(m.recording(u.id)) for u, m in zip(utterances, mixtures, strict=True)]


@dataclass
class NoisyCopies:
    noise: str  # its name
    maskers: Mapping[int, Sequence[Masker]]  # by rate
    snrs: Sequence[str]
    options: MixingOptions
    process: tuple[str, ...]

    def of(
        self,
        utterances: Sequence[Utterance],
        folder: WavFolder | None = None,
        executor: Executor = Executor(),
    ) -> list[Utterance]:
        """Return a copy of each utterance for each SNR, sorted by id. The audio must be probed.

        The copies that lhotse cannot mix are written into ``folder``, if there is one.
        """
        maskers = [masker for own in self.maskers.values() for masker in own]
        self._staged = {m.path: str(Path(m.current_path).absolute()) for m in maskers}
        self._lengths: dict[str, int] = {}  # by path
        self._choices: dict[tuple[int, str], tuple[list[Masker], list[int]]] = {}
        self._shares: dict[str, float] = {}  # by path
        self._turns: Counter[str | None] = Counter()  # utterances so far, by transcript
        self._longest = max(u.seconds for u in utterances) if self.options.same_length else 0.0
        ordered = progress(sorted(utterances, key=lambda u: u.id), len(utterances), "noise")
        groups, problems = attempt_each(self._copies, ordered)
        refuse(problems, f"noise cannot be added to {len(problems)} utterances:")
        if self.process and (mixture := groups[0][0].audio.mixture):
            # A faulty hook should stop this step, and not a later one.
            mixed(mixture._replace(noise=self._staged.get(mixture.noise, "")))
        copies = sorted(chain.from_iterable(groups), key=lambda copy: copy.id)
        return with_stored_audio(copies, folder, executor, self._staged) if folder else copies

    def _name(self, utterance: Utterance, snr: str) -> str:
        return f"{utterance.id}-{self.noise}-{snr if snr == CLEAN else f'snr{snr}'}"

    def _copies(self, utterance: Utterance) -> list[Utterance]:
        """Return a copy for each SNR."""
        options = self.options
        samples = load_samples(utterance, options.channel)
        clean = unmixed(utterance, options.channel, self.process, options.filter, options.rate)
        rate = clean.settings.rate
        samples = fitted(resampled(samples, utterance.audio.rate, rate), clean.settings.size)
        if "speech" in utterance.conditions:
            spans = parse_spans(utterance.conditions["speech"], rate, len(samples))
        else:
            spans = speech_spans(samples, rate)
        if any(snr != CLEAN for snr in self.snrs):
            self._require_speech(samples - samples.mean(), rate, spans)
        measured = spans if options.snr_rule == "speech" else ()
        copies = []
        for snr in self.snrs:
            mixture = clean
            if snr != CLEAN:
                rng = random.Random(f"{options.seed} {self._name(utterance, snr)}")
                onset, tail = self._padding(clean.settings, utterance.text, rng)
                settings = clean.settings._replace(
                    snr=float(snr), rule=options.snr_rule, spans=measured, onset=onset, tail=tail
                )
                masker, start = self._draw(settings, utterance.speaker, spans, rng)
                used = masker.span.start, masker.span.stop
                settings = settings._replace(noise_start=start, noise_span=used)
                staged = clean._replace(settings=settings, noise=self._staged[masker.path])
                settings = loading.measured(samples / FULL_SCALE, staged, options.noise_level)
                settings = settings._replace(
                    source_length=utterance.audio.num_samples,
                    source_channels=utterance.audio.num_channels,
                    noise_length=self._length(staged.noise),
                )
                mixture = clean._replace(settings=settings, noise=masker.path)
            copies.append(self._copy(utterance, snr, mixture, spans))
        self._turns[utterance.text] += 1
        return copies

    def _length(self, path: str) -> int:
        if path not in self._lengths:
            loading.probe(noise := Recording("", "file", path))
            self._lengths[path] = noise.num_samples
        return self._lengths[path]

    def _require_speech(self, samples: np.ndarray, rate: int, spans: list[Span]) -> None:
        if self.options.snr_rule == "p56":
            level = active_power(filtered(samples / FULL_SCALE, rate, "g712"), rate)
        else:
            level = power(samples, spans if self.options.snr_rule == "speech" else ())
        if not level:
            raise UserError(f"silent by the rule '{self.options.snr_rule}', so it has no SNR")

    def _padding(self, clean: Settings, text: str | None, rng: random.Random) -> tuple[int, int]:
        """Return the numbers of samples of noise before and after the speech."""
        options = self.options
        choice = rng.randrange(len(options.onsets))
        if options.balance_onsets:
            first = random.Random(f"{options.seed} {text}").randrange(len(options.onsets))
            choice = first + self._turns[text]
        onset = round(options.onsets[choice % len(options.onsets)] * clean.rate)
        least = round(options.min_duration * clean.rate)
        if options.same_length:
            longest = max(options.onsets), self._longest, options.tail
            least = max(least, sum(round(seconds * clean.rate) for seconds in longest))
        tail = max(round(options.tail * clean.rate), least - onset - clean.size)
        if onset + clean.size + tail > LONGEST_UTTERANCE * clean.rate:
            raise UserError(f"with its padding it passes the limit of {LONGEST_UTTERANCE:.0f} s")
        return onset, tail

    def _draw(
        self, settings: Settings, speaker: str, spans: list[Span], rng: random.Random
    ) -> tuple[Masker, int]:
        """Draw a noise without the speaker's voice, and a start sample in its span.

        A piece that falls silent for much of the speech is passed over, as it would leave that
        clean and put all its power into the rest.
        """
        key = settings.rate, speaker
        if key not in self._choices:
            others = [m for m in self.maskers[settings.rate] if speaker not in m.speakers]
            self._choices[key] = others, list(accumulate(len(masker.span) for masker in others))
        maskers, ends = self._choices[key]
        margin, step = round(MEMORY * settings.rate), step_size(settings.rate)
        for _ in range(DRAWS):
            (masker,) = rng.choices(maskers, cum_weights=ends)
            span, usual = masker.span, self._sounding_share(masker, step)
            last = len(span) - settings.length - margin
            start = rng.randint(margin, last) if last >= margin else rng.randrange(len(span))
            if usual == 1:
                return masker, start
            spoken = np.concatenate([np.arange(a, b, step) for a, b in spans])
            places = span.start + (start + settings.onset + spoken) % len(span)
            if masker.sounding[places // step].mean() > LEAST_COVER * usual:
                return masker, start
        raise UserError(
            f"{DRAWS} random pieces of the noise were mostly silent. Cut out its pauses"
        )

    def _sounding_share(self, masker: Masker, step: int) -> float:
        if masker.path not in self._shares:
            own = masker.sounding[masker.span.start // step : masker.span.stop // step + 1]
            self._shares[masker.path] = float(own.mean())
        return self._shares[masker.path]

    def _copy(
        self, utterance: Utterance, snr: str, mixture: Mixture, spans: list[Span]
    ) -> Utterance:
        name, settings = self._name(utterance, snr), mixture.settings
        conditions = {
            "source_id": utterance.id,
            **utterance.conditions,
            # A copy without added noise is still as noisy as its source.
            "snr": utterance.snr if snr == CLEAN else snr,
            "noise": utterance.conditions.get("noise", "none") if snr == CLEAN else self.noise,
            "speech": format_spans(spans, settings.rate, settings.onset),
        }
        if any(self.options.onsets):
            onset = copy_number(utterance, "onset", 0) + settings.onset / settings.rate
            conditions["onset"] = f"{onset:.5f}"
        copy = replace(utterance, id=name, recording=mixture.source, conditions=conditions)
        is_changed = snr != CLEAN or settings.filter != "none" or settings.source_rate
        has_choice = mixture.source.num_channels > 1
        if is_changed or self.process or (has_choice and settings.channel == "sum"):
            return copy.with_audio(mixture.recording(name))
        return replace(copy, channel=int(settings.channel)) if has_choice else copy
