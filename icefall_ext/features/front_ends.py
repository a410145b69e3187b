"""These are the options of our front ends, by name. This module loads without numpy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NoReturn

from icefall_ext.audio.hooks import Hook, as_folder
from icefall_ext.features.encoder_files import weights_digest
from icefall_ext.features.front_end import (
    Dither,
    Framed,
    FrameLength,
    FrameShift,
    FrontEnd,
    split_normalisation,
)
from icefall_ext.features.gabor_set import BANDS, SHIPPED, GaborFilter, read_filters
from icefall_ext.features.options import band_limits
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Limits

if TYPE_CHECKING:
    import numpy as np

    from icefall_ext.kernels.ragged import Ragged

Preemphasis = Annotated[float, "Pre-emphasise by this factor. 0 turns it off.", Limits(0, 1)]
MelBins = Annotated[int, "Use this many mel bands.", Limits(3, 512)]
LowFreq = Annotated[float, "The lowest band starts at this frequency in Hz.", Limits(0, 1e6)]
HighFreq = Annotated[
    float, "The bands end here in Hz. 0 or less counts from the Nyquist frequency."
]
Cepstra = Annotated[int, "Keep this many cepstra, counting c0.", Limits(1, 512)]
Lifter = Annotated[float, "Use a sine lifter of this length. 0 turns it off.", Limits(0, 1e3)]
UsePower = Annotated[bool, "Sum powers instead of magnitudes (USEPOWER)."]
LpcOrder = Annotated[int, "Give the all-pole model this many poles.", Limits(1, 100)]
HasDeltas = Annotated[bool, "The features hold their own derivatives, so models add none."]
Stream = Callable[["Ragged"], "np.ndarray"]  # mel powers -> (frames of all items, dimensions)
_HTK_QUALIFIERS = {"none": "", "log": "_E", "c0": "_0", "both": "_E_0"}


@dataclass(frozen=True)
class Wi007(FrontEnd):
    """ETSI ES 201 108 gives c1 to c12, and then c0, the log energy or both."""

    name = "wi007"
    implementation = "wi007:Wi007Extractor"
    energy: Annotated[Literal["log", "c0", "both"], "Append the energy as log, c0 or both."] = "log"

    @property
    def htk_kind(self) -> str:
        return "MFCC" + _HTK_QUALIFIERS[self.energy]


@dataclass(frozen=True)
class Afe(FrontEnd):
    """ETSI's Advanced Front-End, ES 202 050, gives c1 to c12, an energy, and their derivatives."""

    name = "afe"
    implementation = "afe:AfeExtractor"
    drop_frames: Annotated[bool, "Drop the frames in which no speech is detected."] = False
    deltas: Annotated[bool, "Append the standard's velocities and accelerations."] = True

    @property
    def htk_kind(self) -> str:
        return "MFCC_E_D_A" if self.deltas else "MFCC_E"


@dataclass(frozen=True)
class Pncc(Framed):
    """Power-normalised cepstra (Kim and Stern 2016) start with c0, and have their means removed."""

    name = "pncc"
    implementation = "pncc:PnccExtractor"
    frame_length: FrameLength = 25.6
    low_freq: Annotated[float, "The lowest filter is centred here, in Hz.", Limits(0, 1e6)] = 200.0
    high_freq: Annotated[
        float, "The filters end here, in Hz. 0 means 8000, or Nyquist if lower.", Limits(0, 1e6)
    ] = 0.0
    num_ceps: Annotated[int, "Keep this many cepstra, counting c0.", Limits(1, 40)] = 13


@dataclass(frozen=True)
class KaldiSpectrum(Framed):
    """Kaldi's MFCC and fbank share these options, which have Kaldi's names and defaults."""

    dither: Dither = 1.0
    preemphasis_coefficient: Preemphasis = 0.97
    remove_dc_offset: Annotated[bool, "Subtract each frame's mean."] = True
    window_type: Annotated[
        Literal["povey", "hamming", "hanning", "rectangular", "blackman", "sine"],
        "The window is povey, hamming, hanning, rectangular, blackman or sine.",
    ] = "povey"
    snip_edges: Annotated[bool, "Keep only frames that fit, instead of reflecting the ends."] = True
    num_mel_bins: MelBins = 23
    low_freq: LowFreq = 20.0
    high_freq: HighFreq = 0.0
    use_energy: Annotated[bool, "Put the log energy before the bands."] = False
    energy_floor: Annotated[float, "Floor each frame's energy at this value.", Limits(0, 1e30)] = (
        0.0
    )


@dataclass(frozen=True)
class Fbank(KaldiSpectrum):
    name = "fbank"
    implementation = "kaldi:FbankExtractor"

    @property
    def htk_kind(self) -> str:
        return "USER" if self.use_energy else "FBANK"


@dataclass(frozen=True)
class Mfcc(KaldiSpectrum):
    name = "mfcc"
    implementation = "kaldi:MfccExtractor"
    use_energy: Annotated[bool, "Put the log energy in place of c0."] = True
    num_ceps: Cepstra = 13
    cepstral_lifter: Lifter = 22.0


@dataclass(frozen=True)
class MelCepstra(Framed):
    """HTK's and rastamat's mel cepstra share these options."""

    preemphasis_coefficient: Preemphasis = 0.97
    num_mel_bins: MelBins = 20
    low_freq: LowFreq = 0.0
    high_freq: HighFreq = 0.0
    num_ceps: Cepstra = 13
    cepstral_lifter: Lifter = 22.0


@dataclass(frozen=True)
class HtkCepstra(MelCepstra):
    """HTK's cepstra start with c1, and end with c0, the log energy, both or neither."""

    base_kind: ClassVar[str]
    num_mel_bins: Annotated[int, "Use this many mel bands (NUMCHANS).", Limits(3, 512)] = 26
    num_ceps: Annotated[int, "Keep this many cepstra besides c0 (NUMCEPS).", Limits(1, 512)] = 12
    energy: Annotated[
        Literal["c0", "log", "both", "none"], "Append c0 (_0), log energy (_E), both or none."
    ] = "c0"
    normalise_energy: Annotated[bool, "Scale the log energy to its peak (ENORMALISE)."] = True
    remove_dc_offset: Annotated[bool, "Subtract each frame's mean (ZMEANSOURCE)."] = False
    use_power: UsePower = False

    @property
    def htk_kind(self) -> str:
        return self.base_kind + _HTK_QUALIFIERS[self.energy]


@dataclass(frozen=True)
class HtkMfcc(HtkCepstra):
    name = "htk-mfcc"
    implementation = "htk_cepstra:MfccExtractor"
    base_kind = "MFCC"


@dataclass(frozen=True)
class HtkPlp(HtkCepstra):
    name = "htk-plp"
    implementation = "htk_cepstra:PlpExtractor"
    base_kind = "PLP"
    use_power: UsePower = True
    lpc_order: LpcOrder = 12
    compress_factor: Annotated[float, "Raise each band to this power.", Limits(0.01, 1)] = 0.33


@dataclass(frozen=True)
class RastamatMfcc(MelCepstra):
    """This is rastamat's ``melfcc`` in its HTK-like settings. c0 comes first."""

    name = "rastamat-mfcc"
    implementation = "rastamat:MfccExtractor"


@dataclass(frozen=True)
class RastamatPlp(RastamatMfcc):
    name = "rastamat-plp"
    implementation = "rastamat:MelPlpExtractor"
    lpc_order: LpcOrder = 12


@dataclass(frozen=True)
class BarkPlp(Framed):
    """This is rastamat's ``rastaplp`` without RASTA. It gives c0 up to the LPC order."""

    name = "bark-plp"
    implementation = "rastamat:BarkExtractor"
    lpc_order: LpcOrder = 12
    lifter_exponent: Annotated[float, "Scale cepstrum n by n to this power.", Limits(0, 10)] = 0.6


@dataclass(frozen=True)
class RastaPlp(BarkPlp):
    name = "rasta-plp"
    rasta_pole: Annotated[float, "The RASTA filter has this pole.", Limits(0, 0.999)] = 0.94


@dataclass(frozen=True)
class LpcCepstra(Framed):
    """LPC cepstra run from c0, which is the log residual power, up to the LPC order."""

    name = "lpcc"
    implementation = "lpc:LpcExtractor"
    frame_length: FrameLength = 20.0
    preemphasis_coefficient: Preemphasis = 0.97
    lpc_order: LpcOrder = 12
    rasta_pole: Annotated[float, "Apply RASTA with this pole, unless 0.", Limits(0, 0.999)] = 0.0
    mel_scale: Annotated[bool, "Warp the LPC spectrum to the mel scale."] = False


@dataclass(frozen=True)
class Ratemap(FrontEnd):
    """A ratemap models the firing rates of the auditory nerve, from low channels to high."""

    name = "ratemap"
    implementation = "ratemap:RatemapExtractor"
    num_channels: Annotated[int, "Use this many gammatone filters.", Limits(1, 512)] = 64
    low_freq: Annotated[float, "The lowest filter is centred here, in Hz.", Limits(0, 1e6)] = 50.0
    high_freq: Annotated[
        float,
        "The highest filter is centred here, in Hz. 0 means 7500, or 500 below Nyquist if lower.",
        Limits(0, 1e6),
    ] = 0.0
    frame_shift: FrameShift = 10.0
    time_constant: Annotated[
        float, "Smooth the envelopes over this many ms.", Limits(0.01, 1000)
    ] = 8.0
    compression: Annotated[
        Literal["cuberoot", "log", "none"], "Compress the envelopes by cuberoot, log or none."
    ] = "cuberoot"

    def centre_limits(self, rate: int) -> tuple[float, float]:
        """Return the lowest and the highest centre frequency in Hz."""
        return band_limits(self.low_freq, self.high_freq or min(7500, rate / 2 - 500), rate)


@dataclass(frozen=True)
class Gbfb(FrontEnd):
    """Schädler's Gabor filter bank has 41 spectro-temporal filters, each at a few bands."""

    name = "gbfb"
    implementation = "gbfb:FilterBankExtractor"
    heq: Annotated[bool, "Equalise each utterance's histogram in each dimension."] = False


@dataclass(frozen=True)
class Sgbfb(Gbfb):
    """The separable Gabor filter bank filters along frequency and time in turn, at two phases."""

    name = "sgbfb"


@dataclass(frozen=True)
class MelBands(FrontEnd):
    """The robust front ends of Meyer (2009) start from this mel spectrogram."""

    implementation = "gabor:StreamsExtractor"
    low_freq: LowFreq = 64.0
    high_freq: HighFreq = 0.0

    def streams(self) -> list[Stream]:
        raise NotImplementedError


@dataclass(frozen=True)
class LogMel(MelBands):
    """Gabor filters are applied to this log mel spectrogram, and selected on it."""

    name = "log-mel"

    def streams(self) -> list[Stream]:
        from icefall_ext.features.gabor import log_mel

        return [log_mel]


@dataclass(frozen=True)
class Gabor(MelBands):
    """Each filter of a set of Gabor filters gives one dimension."""

    name = "gabor"
    filter_set: Annotated[Path | None, "Read the filters from this table, and not our own 80."] = (
        None
    )
    # As a model directory holds them, so that it needs no table.
    filters: Sequence[Sequence[Any]] = field(default=(), kw_only=True)

    @cached_property
    def chosen(self) -> list[GaborFilter]:
        stored = [GaborFilter(*row) for row in self.filters]
        return stored or read_filters(self.filter_set or SHIPPED)

    @property
    def settings(self) -> dict[str, Any]:
        settings = {**super().settings, "filters": [list(one) for one in self.chosen]}
        del settings["filter_set"]
        return settings

    def streams(self) -> list[Stream]:
        from icefall_ext.features.gabor import GaborFilters

        return [GaborFilters(self.chosen).of_powers]


@dataclass(frozen=True)
class Denoised(MelBands):
    """These cepstra follow spectral subtraction and noise masking. c0 comes first."""

    name = "denoised"
    num_ceps: Annotated[int, "Keep this many cepstra, counting c0.", Limits(1, BANDS)] = 13
    noise_share: Annotated[
        float, "Estimate the noise from this share of the frames, the quietest.", Limits(0, 1)
    ] = 0.2
    over_subtraction: Annotated[
        float, "Subtract this many times the noise at 0 dB SNR.", Limits(1, 10)
    ] = 1.3
    spectral_floor: Annotated[
        float, "Floor the power gain at this value. 1 subtracts nothing.", Limits(1e-4, 1)
    ] = 0.15
    masking_db: Annotated[float, "Add a masker this many dB below the speech.", Limits(0, 200)] = (
        25.0
    )

    def streams(self) -> list[Stream]:
        from icefall_ext.features.denoising import Denoiser

        return [Denoiser(self)]


@dataclass(frozen=True)
class Combined(Denoised, Gabor):
    """The Gabor features are followed by the denoised cepstra."""

    name = "combined"

    def streams(self) -> list[Stream]:
        return [*Gabor.streams(self), *Denoised.streams(self)]


@dataclass(frozen=True)
class Encoder(FrontEnd):
    """The features are hidden states of a pretrained encoder, such as wav2vec 2.0 or Whisper."""

    name = "encoder"
    implementation = "encoder:EncoderExtractor"
    model: Annotated[str, "Load this Hugging Face model or folder."] = "openai/whisper-base"
    revision: Annotated[str, "Use this branch, tag or commit of the model on the hub."] = "main"
    layer: Annotated[int, "Take this layer's output. -1 means the last.", Limits(-1, 100)] = -1
    final_norm: Annotated[
        bool, "Pass an inner layer's output through the encoder's final LayerNorm."
    ] = False

    @property
    def settings(self) -> dict[str, Any]:
        weights = weights_digest(self.model, self.revision)
        return super().settings | ({"digest of the weights": weights} if weights else {})


@dataclass(frozen=True)
class UserFrontEnd(FrontEnd):
    """The user's own function or command computes the features."""

    name = "user"
    implementation = "user:UserExtractor"
    hook: Hook = field(kw_only=True)
    frame_shift: FrameShift = 10.0  # unless its HTK files state one
    has_deltas: HasDeltas = False
    drop_frames: Annotated[bool, "Accept that it drops half of the frames or more."] = False

    @property
    def plain_label(self) -> str:
        return f"{self.name}-{self.hook.name}"

    @property
    def settings(self) -> dict[str, Any]:
        flags = {name: True for name in ("has_deltas", "drop_frames") if getattr(self, name)}
        return {"dither": self.dither, "frame_shift": self.frame_shift} | flags | self.hook.digests


@dataclass(frozen=True)
class FeatureFolder(FrontEnd):
    """The features lie ready in a folder of HTK files that mirrors the corpus."""

    name = "user-files"
    folder: Path = field(kw_only=True)
    dither: Dither = field(default=0.0, kw_only=True)  # and so no option
    has_deltas: HasDeltas = False

    def extractor(self, rate: int) -> NoReturn:
        raise UserError(f"{self.folder} has no features of new audio. Give the program that does.")

    @property
    def settings(self) -> dict[str, Any]:
        return {"folder": str(self.folder), "has_deltas": self.has_deltas}


FRONT_ENDS: dict[str, type[FrontEnd]] = {
    kind.name: kind
    for kind in (
        Wi007, Afe, Pncc, Mfcc, Fbank, HtkMfcc, HtkPlp,
        RastamatMfcc, RastamatPlp, BarkPlp, RastaPlp, LpcCepstra, Ratemap,
        Gbfb, Sgbfb, LogMel, Gabor, Denoised, Combined, Encoder,
    )
}  # fmt: skip


def front_end_named(name: str) -> FrontEnd:
    """Return one of FRONT_ENDS with its defaults, or the user's function, command or folder."""
    name, method = split_normalisation(name)
    if name in FRONT_ENDS:
        return FRONT_ENDS[name](normalise=method)
    if folder := as_folder(name):
        return FeatureFolder(normalise=method, folder=folder)
    advice = f" Nor is it a folder. The front ends are {', '.join(FRONT_ENDS)}."
    return UserFrontEnd(normalise=method, hook=Hook.parse(name, "--front-end", advice))
