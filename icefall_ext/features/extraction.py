"""Extract the features of a whole data directory."""

import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from copy import copy
from pathlib import Path

import numpy as np

from icefall_ext.audio.filters import resampled
from icefall_ext.data import loading
from icefall_ext.data.cuts import Cut, as_cut, without_audio
from icefall_ext.data.kaldi_dir import write_table
from icefall_ext.data.selection import by_speaker
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.front_ends import FrontEnd
from icefall_ext.features.index import INDEX, ORIGINS, FeatureKind
from icefall_ext.features.options import AudioOptions
from icefall_ext.features.origins import audio_origins, matrix_digest
from icefall_ext.features.store import FeatureStore, write_archive
from icefall_ext.features.user import UserExtractor
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor, split_by_size
from icefall_ext.pipeline.files import prefetch

BATCH_SAMPLES = 1 << 20
LARGE_ARCHIVE = 1e9  # bytes, from which the user is told of it
MANY_UTTERANCES = 16  # in a batch, from which reading them is mostly Python overhead
_reading = threading.Lock()


class Extraction:
    """This applies a front end to utterances. Iterating yields each one's id and features.

    The ``kind`` of a user's front end is complete only after that.
    """

    def __init__(
        self,
        utterances: Sequence[Utterance],
        front_end: FrontEnd,
        audio: AudioOptions,
        executor: Executor,
        speakers_apart: bool = False,
    ) -> None:
        self._speakers_apart = speakers_apart
        self._problems = loading.probe_all(utterances)
        self._utterances = [u for u in utterances if u.recording and u.recording.rate]
        if not self._utterances:
            loading.refuse_unusable(self._problems)
        self.origins = audio_origins(self._utterances)
        if not executor.is_local:
            loading.anchor_paths(utterances)
        self._front_end, self._audio, self._executor = front_end, audio, executor
        self._rate = audio.sample_frequency or self._utterances[0].audio.rate
        self._extractor = front_end.extractor(self._rate)
        self.kind = FeatureKind(
            front_end.label,
            front_end.settings,
            self._rate,
            self._extractor.frame_shift / self._rate,
            front_end.htk_kind,
        )

    def __getstate__(self) -> dict[str, object]:
        """Leave out the utterances, which a cluster worker gets batch by batch."""
        return {**vars(self), "_utterances": [], "_problems": [], "origins": {}}

    def of(self, utterances: Sequence[Utterance]) -> "Extraction":
        """Return an extraction of other probed utterances, without a new start of the front end."""
        other = copy(self)
        other._utterances = list(utterances)
        return other

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        batches, frames = list(self._batches()), []
        seconds = [utterance.seconds for batch in batches for utterance in batch]
        plain = getattr(self._extractor, "plain", self._extractor)
        if isinstance(plain, UserExtractor) and not self._executor.is_local:
            self._compute(self._utterances[:1])  # What the workers learn of its files stays there.
        computed = self._executor.map(self._compute, batches, "features")
        for number, (features, problems) in enumerate(computed):
            if features and not number:
                size = sum(seconds) / self.kind.frame_shift * features[0][1].shape[1] * 4
                if size > LARGE_ARCHIVE:
                    console.say(f"  the features will take about {size / 1e9:.1f} GB")
            self._problems += problems
            frames += [len(matrix) for _, matrix in features]
            yield from features
        loading.refuse_unusable(self._problems)
        if isinstance(plain, UserExtractor):
            self.kind = plain.described(self.kind, seconds, frames)

    def _batches(self) -> Iterator[list[Utterance]]:
        # BLAS rounds a frame's products by the frame's place in its batch.
        for group in by_speaker(self._utterances) if self._speakers_apart else [self._utterances]:
            sizes = [int(utterance.seconds * self._rate) for utterance in group]
            yield from (group[run.start : run.stop] for run in split_by_size(sizes, BATCH_SAMPLES))

    def _compute(self, batch: list[Utterance]) -> tuple[list[tuple[str, np.ndarray]], list[str]]:
        # Threads that read short files side by side spend their time handing over the GIL. So one
        # reads while the others compute. Lossy files are slow to decode, which needs no GIL.
        in_turn = len(batch) >= MANY_UTTERANCES and not loading.starts_programs(batch[0].audio)
        in_turn &= not batch[0].audio.source.lower().endswith((".mp3", ".ogg", ".opus"))
        with _reading if in_turn else nullcontext():
            prefetch({u.audio.source for u in batch if u.audio.kind == "file"})
            signals, problems = loading.attempt_each(self._signal, batch)
        if problems:
            return [], problems
        joined = Ragged.of(signals)
        if self._front_end.dither:
            dither(joined, self._front_end.dither, self._audio.seed, [u.id for u in batch])
        features = self._extractor(joined)
        return [(u.id, matrix) for u, matrix in zip(batch, features, strict=True)], []

    def _signal(self, utterance: Utterance) -> np.ndarray:
        samples = loading.load_samples(utterance, self._audio.channel)
        source, rate = utterance.audio.source, utterance.audio.rate
        if rate != self._rate and not self._audio.resample:
            raise UserError(f"{source} is at {rate} Hz, not {self._rate} Hz. Give --resample true")
        return resampled(samples, rate, self._rate)


def dither(signals: Ragged, rms: float, seed: int, names: Iterable[str]) -> None:
    """Add uniform noise in place. Each signal's noise is drawn from the seed and its name."""
    noise = np.empty_like(signals.values)
    for name, own in zip(names, signals.with_values(noise), strict=True):
        np.random.default_rng([seed, zlib.crc32(name.encode())]).random(dtype=np.float32, out=own)
    noise -= np.float32(0.5)
    noise *= np.float32(rms * 12**0.5)
    np.add(signals.values, noise, out=signals.values)


def write_features(
    features: Iterable[tuple[str, np.ndarray]],
    archive: Path,
    final: Path,
    data: Path,
    audio: Mapping[str, str] | None = None,
) -> None:
    """Write an archive that will move to ``final``, and its index and origins into ``data``."""
    origins = {}

    def noted() -> Iterator[tuple[str, np.ndarray]]:
        for name, matrix in features:
            if matrix.itemsize == 4:
                origins[name] = f"{matrix_digest(matrix)} {audio[name] if audio else ''}"
            yield name, matrix

    write_table(data / "utt2num_frames", write_archive(noted(), archive, final, data / INDEX))
    write_table(data / ORIGINS, origins)


def cuts_with_features(utterances: Sequence[Utterance], store: FeatureStore) -> Iterator[Cut]:
    """Yield lhotse cuts that point to the stored features.

    lhotse expects a frame for every shift, so each cut ends with its last frame's shift. It would
    mix a mixed cut's features from those of its tracks, so such a cut goes without its audio.
    """
    lengths = store.lengths.tolist()
    for utterance, entry, frames in zip(utterances, store.entries, lengths, strict=True):
        if frames:
            cut, shift = as_cut(utterance), store.kind.frame_shift
            cut = without_audio(cut, utterance) if "tracks" in cut else cut
            duration = min(round(frames * shift, 8), cut["duration"])
            frames = min(frames, int(round(duration / shift, 6) + 0.5))
            cut["duration"] = cut["supervisions"][0]["duration"] = duration
            cut["features"] = {
                "type": store.kind.front_end,
                "num_frames": frames,
                "num_features": store.dim,
                "frame_shift": shift,
                "sampling_rate": store.kind.sample_rate,
                "start": cut["start"],
                "duration": duration,
                "storage_type": "kaldiio",
                "storage_path": entry,
                "storage_key": utterance.id,
                "recording_id": cut["supervisions"][0]["recording_id"],
                "channels": cut["channel"],
            }
            yield cut
