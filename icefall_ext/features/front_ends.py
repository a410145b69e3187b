"""The front ends and their options. Light to import: the arithmetic loads on first use."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Protocol

from icefall_ext.pipeline.options import Limits

if TYPE_CHECKING:
    from icefall_ext.kernels.ragged import Ragged


class Extractor(Protocol):
    """A front end at one sample rate. Threads share it."""

    frame_shift: int  # samples

    def __call__(self, signals: "Ragged") -> "Ragged":
        """Float32 samples on the 16-bit scale -> float32 (frames, dimensions) for each."""


@dataclass(frozen=True)
class FrontEnd:
    name: ClassVar[str]
    dither: Annotated[float, "RMS of seeded noise added, in 16-bit steps", Limits(0, 1e4)] = 0.0

    def extractor(self, rate: int) -> Extractor:
        raise NotImplementedError

    @property
    def htk_kind(self) -> str:
        """HTK's name for the features, where it has one for this layout."""
        return "USER"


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
        return {"log": "MFCC_E", "c0": "MFCC_0", "both": "MFCC_E_0"}[self.energy]


@dataclass(frozen=True)
class KaldiSpectrum(FrontEnd):
    """The options that Kaldi's MFCC and fbank share, under Kaldi's names and defaults."""

    dither: Annotated[float, "RMS of seeded noise added, in 16-bit steps", Limits(0, 1e4)] = 1.0
    frame_length: Annotated[float, "in ms", Limits(1, 1000)] = 25.0
    frame_shift: Annotated[float, "in ms", Limits(1, 1000)] = 10.0
    preemphasis_coefficient: Annotated[float, "0 turns it off", Limits(0, 1)] = 0.97
    remove_dc_offset: Annotated[bool, "subtract each frame's mean"] = True
    window_type: Annotated[
        Literal["povey", "hamming", "hanning", "rectangular", "blackman", "sine"],
        "povey, hamming, hanning, rectangular, blackman or sine",
    ] = "povey"
    snip_edges: Annotated[bool, "keep only frames that fit; else reflect the ends"] = True
    num_mel_bins: Annotated[int, "mel bands", Limits(3, 512)] = 23
    low_freq: Annotated[float, "lowest frequency in Hz", Limits(0, 1e6)] = 20.0
    high_freq: Annotated[float, "highest frequency; from the Nyquist frequency if <= 0"] = 0.0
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
    num_ceps: Annotated[int, "cepstra, with c0", Limits(1, 512)] = 13
    cepstral_lifter: Annotated[float, "0 turns it off", Limits(0, 1e3)] = 22.0
