"""Describe noisy and processed copies of utterances as mixtures. A copy's id seeds its noise."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from pathlib import Path

import numpy as np

from icefall_ext.audio.filters import MEMORY, filtered
from icefall_ext.audio.levels import Span, active_power, power, speech_spans
from icefall_ext.audio.options import CLEAN, MixingOptions, Settings
from icefall_ext.data import loading
from icefall_ext.data.loading import FULL_SCALE, attempt_each, load_samples, mixed, opened
from icefall_ext.data.maskers import BLOCK, Masker
from icefall_ext.data.utterance import LONGEST_UTTERANCE, Mixture, Recording, Utterance
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.errors import UserError, refuse

DRAWS = 100  # attempts to draw a piece of noise that is not silent
SILENCE_STEP = 64  # samples: the resolution at which digital silence in a noise is known
_SPAN = re.compile(r"\s*(\d*\.?\d+)\s*-\s*(\d*\.?\d+)\s*")


def parse_spans(text: str, rate: int, size: int) -> list[Span]:
    """Parse the condition ``speech`` of an utterance of ``size`` samples, and join overlaps."""
    matches = [_SPAN.fullmatch(part) for part in text.split(",")]
    given = [(round(float(m[1]) * rate), round(float(m[2]) * rate)) for m in matches if m]
    if len(given) < len(matches) or any(start >= min(end, size) for start, end in given):
        raise UserError(
            f"its condition 'speech' is '{text}'. Expected START-END[,START-END...] in seconds, "
            f"within its {size / rate:.2f} s"
        )
    spans: list[Span] = []
    for start, end in sorted(given):
        if spans and start < spans[-1][1]:
            before = spans.pop()
            start, end = before[0], max(end, before[1])
        spans.append((start, min(end, size)))
    return spans


def format_spans(spans: Sequence[Span], rate: int, onset: int = 0) -> str:
    return ",".join(f"{(onset + a) / rate:.5f}-{(onset + b) / rate:.5f}" for a, b in spans)


def unmixed(
    utterance: Utterance, channel: str, process: tuple[str, ...], filter: str = "none"
) -> Mixture:
    """Describe a probed utterance as a mixture without noise."""
    source, span = utterance.audio, loading.sample_span(utterance)
    if source.kind == "file" and not source.source.startswith("/"):
        source = replace(source, source=str(Path(source.source).absolute()))
    channel = channel if utterance.channel is None else str(utterance.channel)
    return Mixture(
        source, Settings(source.rate, span.start, len(span), channel, filter), "", process
    )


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


def _nonsilent_steps(masker: Masker) -> np.ndarray:
    """Return, for each SILENCE_STEP samples of a noise, whether any of them is not zero."""
    with opened(Recording("", "file", masker.current_path)) as sound:
        blocks = (block != 0 for block in sound.blocks(BLOCK, dtype="float32"))
        parts = [np.logical_or.reduceat(b, range(0, len(b), SILENCE_STEP)) for b in blocks]
    return np.concatenate(parts)


@dataclass
class NoisyCopies:
    noise: str  # its name
    maskers: Mapping[int, Sequence[Masker]]  # by rate
    snrs: Sequence[str]
    options: MixingOptions
    process: tuple[str, ...]

    def of(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """Return a copy of each utterance for each SNR, sorted by id. The audio must be probed."""
        self._choices: dict[tuple[int, str], tuple[list[Masker], list[int]]] = {}
        self._turns: Counter[str | None] = Counter()  # utterances so far, by transcript
        ordered = progress(sorted(utterances, key=lambda u: u.id), len(utterances), "noise")
        groups, problems = attempt_each(self._copies, ordered)
        refuse(problems, f"noise cannot be added to {len(problems)} utterances:")
        if self.process and (mixture := groups[0][0].audio.mixture):
            # A faulty hook should stop this step, and not a later one.
            staged = {m.path: m.current_path for ms in self.maskers.values() for m in ms}
            mixed(mixture._replace(noise=staged.get(mixture.noise, "")))
        return sorted(chain.from_iterable(groups), key=lambda copy: copy.id)

    def _name(self, utterance: Utterance, snr: str) -> str:
        return f"{utterance.id}-{self.noise}-{snr if snr == CLEAN else f'snr{snr}'}"

    def _copies(self, utterance: Utterance) -> list[Utterance]:
        """Return a copy for each SNR."""
        options = self.options
        samples, rate = load_samples(utterance, options.channel), utterance.audio.rate
        if "speech" in utterance.conditions:
            spans = parse_spans(utterance.conditions["speech"], rate, len(samples))
        else:
            spans = speech_spans(samples, rate)
        if any(snr != CLEAN for snr in self.snrs):
            self._require_speech(samples, rate, spans)
        clean = unmixed(utterance, options.channel, self.process, options.filter)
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
                noise, start = self._draw(settings, utterance.speaker, spans, rng)
                mixture = clean._replace(settings=settings._replace(noise_start=start), noise=noise)
            copies.append(self._copy(utterance, snr, mixture, spans))
        self._turns[utterance.text] += 1
        return copies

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
        lacking = round(options.min_duration * clean.rate) - onset - clean.size
        tail = max(round(options.tail * clean.rate), lacking)
        if onset + clean.size + tail > LONGEST_UTTERANCE * clean.rate:
            raise UserError(f"with its padding it passes the limit of {LONGEST_UTTERANCE:.0f} s")
        return onset, tail

    @cached_property
    def _gaps(self) -> dict[str, np.ndarray]:
        """Map each masker that contains digital silence to its ``_nonsilent_steps``."""
        steps = (
            (m.path, _nonsilent_steps(m)) for maskers in self.maskers.values() for m in maskers
        )
        return {path: nonsilent for path, nonsilent in steps if not nonsilent.all()}

    def _draw(
        self, settings: Settings, speaker: str, spans: list[Span], rng: random.Random
    ) -> tuple[str, int]:
        """Draw a noise file without the speaker's voice, and a start sample in it.

        The piece that is drawn is not digitally silent during the speech.
        """
        key = settings.rate, speaker
        if key not in self._choices:
            others = [m for m in self.maskers[settings.rate] if speaker not in m.speakers]
            self._choices[key] = others, list(accumulate(masker.length for masker in others))
        maskers, ends = self._choices[key]
        margin = round(MEMORY * settings.rate)
        for _ in range(DRAWS):
            (masker,) = rng.choices(maskers, cum_weights=ends)
            last = masker.length - settings.length - margin
            start = rng.randint(margin, last) if last >= margin else rng.randrange(masker.length)
            if masker.path not in self._gaps:
                return masker.path, start
            inner = [np.arange(a + SILENCE_STEP, b - SILENCE_STEP, SILENCE_STEP) for a, b in spans]
            places = (start + settings.onset + np.concatenate(inner)) % masker.length
            if not len(places) or self._gaps[masker.path][places // SILENCE_STEP].any():
                return masker.path, start
        raise UserError(f"{DRAWS} random pieces of the noise were all silent. Cut out its pauses")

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
            conditions["onset"] = f"{settings.onset / settings.rate:.5f}"
        copy = replace(utterance, id=name, recording=mixture.source, conditions=conditions)
        if snr != CLEAN or settings.filter != "none" or self.process or self.options.channel:
            return copy.with_audio(mixture.recording(name))
        return copy
