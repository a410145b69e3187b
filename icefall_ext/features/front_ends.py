"""The front ends and their options. Light to import: the arithmetic loads on first use."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Protocol

from icefall_ext.audio.hooks import Hook
from icefall_ext.features.gabor_set import BANDS, SHIPPED, GaborFilter, read_filters
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Limits

if TYPE_CHECKING:
    import numpy as np

    from icefall_ext.kernels.ragged import Ragged

Milliseconds = Annotated[float, "in ms", Limits(1, 1000)]
Dither = Annotated[float, "RMS of seeded noise added, in 16-bit steps", Limits(0, 1e4)]
Preemphasis = Annotated[float, "0 turns it off", Limits(0, 1)]
MelBins = Annotated[int, "mel bands", Limits(3, 512)]
LowFreq = Annotated[float, "lowest frequency in Hz", Limits(0, 1e6)]
HighFreq = Annotated[float, "highest frequency; from the Nyquist frequency if <= 0"]
Cepstra = Annotated[int, "cepstra, with c0", Limits(1, 512)]
Lifter = Annotated[float, "0 turns it off", Limits(0, 1e3)]
UsePower = Annotated[bool, "sum powers instead of magnitudes (USEPOWER)"]
LpcOrder = Annotated[int, "poles of the model", Limits(1, 100)]
Stream = Callable[["Ragged"], "np.ndarray"]  # mel powers -> (frames of all items, dimensions)
_HTK_QUALIFIERS = {"none": "", "log": "_E", "c0": "_0", "both": "_E_0"}


class Extractor(Protocol):
    """A front end at one sample rate. Threads share it."""

    frame_shift: int  # samples

    def __call__(self, signals: "Ragged") -> "Ragged":
        """Float32 samples on the 16-bit scale -> float32 (frames, dimensions) for each."""


@dataclass(frozen=True)
class FrontEnd:
    name: ClassVar[str]
    dither: Dither = 0.0

    def extractor(self, rate: int) -> Extractor:
        raise NotImplementedError

    @property
    def htk_kind(self) -> str:
        """HTK's name for the features, where it has one for this layout."""
        return "USER"

    @property
    def label(self) -> str:
        """Its name in results."""
        return self.name

    @property
    def settings(self) -> dict[str, Any]:
        """All that the features depend on, as JSON can hold it."""
        return asdict(self)


@dataclass(frozen=True)
class Framed(FrontEnd):
    frame_length: Milliseconds = 25.0
    frame_shift: Milliseconds = 10.0

    def framing(self, rate: int, rounding: Callable[[float], int]) -> tuple[int, int]:
        """The length and the shift in samples."""
        return rounding(rate * self.frame_length / 1000), rounding(rate * self.frame_shift / 1000)


def band_limits(low: float, high: float, rate: int) -> tuple[float, float]:
    """In Hz. A ``high`` of 0 or less counts from the Nyquist frequency."""
    high = high if high > 0 else rate / 2 + high
    if not low < high <= rate / 2:
        raise UserError(
            f"--low-freq and --high-freq give {low:g} to {high:g} Hz, "
            f"which audio at {rate} Hz does not have."
        )
    return low, high


@dataclass(frozen=True)
class Wi007(FrontEnd):
    """ETSI ES 201 108: c1 to c12, then c0, the log energy or both."""

    name = "wi007"
    energy: Annotated[Literal["log", "c0", "both"], "after c1..c12: log, c0 or both"] = "log"

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.wi007 import Wi007Extractor

        return Wi007Extractor(self, rate)

    @property
    def htk_kind(self) -> str:
        return "MFCC" + _HTK_QUALIFIERS[self.energy]


@dataclass(frozen=True)
class KaldiSpectrum(Framed):
    """The options that Kaldi's MFCC and fbank share, under Kaldi's names and defaults."""

    dither: Dither = 1.0
    preemphasis_coefficient: Preemphasis = 0.97
    remove_dc_offset: Annotated[bool, "subtract each frame's mean"] = True
    window_type: Annotated[
        Literal["povey", "hamming", "hanning", "rectangular", "blackman", "sine"],
        "povey, hamming, hanning, rectangular, blackman or sine",
    ] = "povey"
    snip_edges: Annotated[bool, "keep only frames that fit; else reflect the ends"] = True
    num_mel_bins: MelBins = 23
    low_freq: LowFreq = 20.0
    high_freq: HighFreq = 0.0
    use_energy: Annotated[bool, "the log energy as the first value"] = False
    energy_floor: Annotated[float, "least energy", Limits(0, 1e30)] = 0.0

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.kaldi import KaldiExtractor

        return KaldiExtractor(self, rate)


@dataclass(frozen=True)
class Fbank(KaldiSpectrum):
    name = "fbank"

    @property
    def htk_kind(self) -> str:
        return "USER" if self.use_energy else "FBANK"


@dataclass(frozen=True)
class Mfcc(KaldiSpectrum):
    name = "mfcc"
    use_energy: Annotated[bool, "the log energy in place of c0"] = True
    num_ceps: Cepstra = 13
    cepstral_lifter: Lifter = 22.0


@dataclass(frozen=True)
class MelCepstra(Framed):
    """What HTK's and rastamat's mel cepstra share."""

    preemphasis_coefficient: Preemphasis = 0.97
    num_mel_bins: MelBins = 20
    low_freq: LowFreq = 0.0
    high_freq: HighFreq = 0.0
    num_ceps: Cepstra = 13
    cepstral_lifter: Lifter = 22.0


@dataclass(frozen=True)
class HtkCepstra(MelCepstra):
    """c1 and up, then c0, the log energy, both or neither."""

    base_kind: ClassVar[str]
    num_mel_bins: Annotated[int, "mel bands (NUMCHANS)", Limits(3, 512)] = 26
    num_ceps: Annotated[int, "cepstra, without c0 (NUMCEPS)", Limits(1, 512)] = 12
    energy: Annotated[
        Literal["c0", "log", "both", "none"], "after the cepstra: c0 (_0), log (_E), both or none"
    ] = "c0"
    normalise_energy: Annotated[bool, "the log energy relative to its peak (ENORMALISE)"] = True
    remove_dc_offset: Annotated[bool, "subtract each frame's mean (ZMEANSOURCE)"] = False
    use_power: UsePower = False

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.htk_cepstra import HtkExtractor

        return HtkExtractor(self, rate)

    @property
    def htk_kind(self) -> str:
        return self.base_kind + _HTK_QUALIFIERS[self.energy]


@dataclass(frozen=True)
class HtkMfcc(HtkCepstra):
    name = "htk-mfcc"
    base_kind = "MFCC"


@dataclass(frozen=True)
class HtkPlp(HtkCepstra):
    name = "htk-plp"
    base_kind = "PLP"
    use_power: UsePower = True
    lpc_order: LpcOrder = 12
    compress_factor: Annotated[float, "exponent of loudness", Limits(0.01, 1)] = 0.33


@dataclass(frozen=True)
class RastamatMfcc(MelCepstra):
    """``melfcc`` in its HTK-like settings. c0 comes first."""

    name = "rastamat-mfcc"

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.rastamat import MelExtractor

        return MelExtractor(self, rate)


@dataclass(frozen=True)
class RastamatPlp(RastamatMfcc):
    name = "rastamat-plp"
    lpc_order: LpcOrder = 12


@dataclass(frozen=True)
class BarkPlp(Framed):
    """``rastaplp`` without RASTA: c0 up to the model's order."""

    name = "bark-plp"
    lpc_order: LpcOrder = 12
    lifter_exponent: Annotated[float, "cepstrum n is scaled by n to this", Limits(0, 10)] = 0.6

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.rastamat import BarkExtractor

        return BarkExtractor(self, rate)


@dataclass(frozen=True)
class RastaPlp(BarkPlp):
    name = "rasta-plp"
    rasta_pole: Annotated[float, "of the filter along time", Limits(0, 0.999)] = 0.94


@dataclass(frozen=True)
class LpcCepstra(Framed):
    """Linear prediction: c0, the log of the residual power, and up to the model's order."""

    name = "lpcc"
    frame_length: Milliseconds = 20.0
    preemphasis_coefficient: Preemphasis = 0.97
    lpc_order: LpcOrder = 12
    rasta_pole: Annotated[float, "of RASTA's filter along time; 0 for none", Limits(0, 0.999)] = 0.0
    mel_scale: Annotated[bool, "warp the model's spectrum to the mel scale"] = False

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.lpc import LpcExtractor

        return LpcExtractor(self, rate)


@dataclass(frozen=True)
class Ratemap(FrontEnd):
    """Auditory nerve firing rates, from low channels to high."""

    name = "ratemap"
    num_channels: Annotated[int, "gammatone filters", Limits(1, 512)] = 64
    low_freq: Annotated[float, "lowest centre in Hz", Limits(0, 1e6)] = 50.0
    high_freq: Annotated[
        float, "highest centre; 0 means 7500 Hz, or 500 below the Nyquist frequency", Limits(0, 1e6)
    ] = 0.0
    frame_shift: Milliseconds = 10.0
    time_constant: Annotated[float, "of the smoothing, in ms", Limits(0.01, 1000)] = 8.0
    compression: Annotated[Literal["cuberoot", "log", "none"], "cuberoot, log or none"] = "cuberoot"

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.ratemap import RatemapExtractor

        return RatemapExtractor(self, rate)


@dataclass(frozen=True)
class Gbfb(FrontEnd):
    """Schädler's bank of 41 spectro-temporal filters, each at a few bands."""

    name = "gbfb"
    heq: Annotated[bool, "equalise each utterance's histograms"] = False

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.gbfb import FilterBankExtractor

        return FilterBankExtractor(self, rate)


@dataclass(frozen=True)
class Sgbfb(Gbfb):
    """Spectral and temporal filters in turn, at two pairs of phases."""

    name = "sgbfb"


@dataclass(frozen=True)
class MelBands(FrontEnd):
    """The spectrogram of the thesis's robust front ends."""

    low_freq: LowFreq = 64.0
    high_freq: HighFreq = 0.0

    def streams(self) -> list[Stream]:
        raise NotImplementedError

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.gabor import StreamsExtractor

        return StreamsExtractor(self, rate)


@dataclass(frozen=True)
class LogMel(MelBands):
    """What the Gabor filters see, and what they are selected on."""

    name = "log-mel"

    def streams(self) -> list[Stream]:
        from icefall_ext.features.gabor import log_mel

        return [log_mel]


@dataclass(frozen=True)
class Gabor(MelBands):
    """A value for each filter of a set."""

    name = "gabor"
    filter_set: Annotated[Path | None, "a table of filters (default: our 80)"] = None
    # As a model directory holds them, so that it needs no table.
    filters: Sequence[Sequence[Any]] = field(default=(), kw_only=True)

    @cached_property
    def chosen(self) -> list[GaborFilter]:
        return [GaborFilter(*row) for row in self.filters] or read_filters(
            self.filter_set or SHIPPED
        )

    @property
    def settings(self) -> dict[str, Any]:
        settings = {**asdict(self), "filters": [list(one) for one in self.chosen]}
        del settings["filter_set"]
        return settings

    def streams(self) -> list[Stream]:
        from icefall_ext.features.gabor import GaborFilters

        return [GaborFilters(self.chosen).of_powers]


@dataclass(frozen=True)
class Denoised(MelBands):
    """Cepstra after spectral subtraction and noise masking. c0 comes first."""

    name = "denoised"
    num_ceps: Annotated[int, "cepstra, with c0", Limits(1, BANDS)] = 13
    noise_share: Annotated[float, "of the frames: the quietest are noise", Limits(0, 1)] = 0.2
    over_subtraction: Annotated[float, "factor on the noise at 0 dB SNR", Limits(1, 10)] = 1.3
    spectral_floor: Annotated[
        float, "least gain in power; 1 subtracts nothing", Limits(1e-4, 1)
    ] = 0.15
    masking_db: Annotated[float, "the masker's level below the speech", Limits(0, 200)] = 25.0

    def streams(self) -> list[Stream]:
        from icefall_ext.features.denoising import Denoiser

        return [Denoiser(self)]


@dataclass(frozen=True)
class Combined(Denoised, Gabor):
    """Gabor features, then denoised cepstra."""

    name = "combined"

    def streams(self) -> list[Stream]:
        return [*Gabor.streams(self), *Denoised.streams(self)]


@dataclass(frozen=True)
class Encoder(FrontEnd):
    """Hidden states of a pretrained speech encoder, such as wav2vec 2.0's or Whisper's."""

    name = "encoder"
    model: Annotated[str, "its name on the Hugging Face hub, or a folder"] = "openai/whisper-base"
    revision: Annotated[str, "on the hub: a branch, tag or commit"] = "main"
    layer: Annotated[int, "whose output is taken; -1 means the last", Limits(-1, 100)] = -1

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.encoder import EncoderExtractor

        return EncoderExtractor(self, rate)


@dataclass(frozen=True)
class UserFrontEnd(FrontEnd):
    """A function or a command of the user's."""

    name = "user"
    hook: Hook = field(kw_only=True)
    frame_shift: Annotated[float, "between the frames that it gives, in ms", Limits(1, 1000)] = 10.0

    def extractor(self, rate: int) -> Extractor:
        from icefall_ext.features.user import UserExtractor

        return UserExtractor(self.hook, max(round(rate * self.frame_shift / 1000), 1), rate)

    @property
    def label(self) -> str:
        return f"{self.name}-{self.hook.name}"

    @property
    def settings(self) -> dict[str, Any]:
        return {"dither": self.dither, "frame_shift": self.frame_shift, "code": self.hook.identity}


FRONT_ENDS: dict[str, type[FrontEnd]] = {
    kind.name: kind
    for kind in (
        *(Wi007, Mfcc, Fbank, HtkMfcc, HtkPlp),
        *(RastamatMfcc, RastamatPlp, BarkPlp, RastaPlp, LpcCepstra, Ratemap),
        *(Gbfb, Sgbfb, LogMel, Gabor, Denoised, Combined, Encoder),
    )
}


def front_end_named(name: str) -> FrontEnd:
    """One of FRONT_ENDS with its defaults, or ``file.py:function``, or a command."""
    if name in FRONT_ENDS:
        return FRONT_ENDS[name]()
    advice = f" The front ends are {', '.join(FRONT_ENDS)}."
    return UserFrontEnd(hook=Hook.parse(name, "--front-end", advice))
