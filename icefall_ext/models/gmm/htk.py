"""This module reads and writes HTK model files (MMF) with diagonal Gaussians in one stream."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from icefall_ext.features.htk_kinds import BASE_KINDS, with_deltas
from icefall_ext.kernels.ragged import offsets_of
from icefall_ext.lang.topology import State, Topology
from icefall_ext.lang.tree import LEAF, Tree
from icefall_ext.models.gmm.mixtures import Gmm
from icefall_ext.models.gmm.model import Model
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError

# In a binary file, a keyword is a colon and one of these bytes.
BINARY_KEYWORDS = {
    0: "BEGINHMM", 2: "ENDHMM", 3: "NUMMIXES", 4: "NUMSTATES", 5: "STREAMINFO", 6: "VECSIZE",
    7: "NULLD", 12: "DIAGC", 15: "STATE", 17: "MIXTURE", 18: "STREAM", 20: "MEAN",
    21: "VARIANCE", 24: "GCONST", 27: "TRANSP", 119: "HMMSETID",
}  # fmt: skip
TOKEN = re.compile(
    rb'\s*(?:<([^>\s]+)>|~(\w)\s*(?:(?<=o)|"((?:[^"\\]|\\.)*)"|([^\s<:]+))|:(.))', re.S
)
NUMBER = re.compile(rb"\s*([^\s<~]+)")
ARRAYS = {"~u": ("MEAN", 1), "~v": ("VARIANCE", 1), "~t": ("TRANSP", 2)}  # keyword and rank
Component = tuple[float, tuple[np.ndarray, np.ndarray]]  # weight, and (mean, variance)


class HtkModels(NamedTuple):
    topology: Topology
    tree: Tree
    gmm: Gmm
    kind: str  # such as MFCC_E_D_A


@dataclass
class _Parser:
    """A parser reads a file's macros. A macro's users hold one object, which shows the ties."""

    content: bytes
    path: Path
    position: int = 0
    binary: bool = False
    token: str = ""  # the keyword or the ~x in hand; empty at the end
    name: str = ""  # of a macro
    kind: str = ""
    vector_size: int = 0
    macros: dict[tuple[str, str], Any] = field(default_factory=dict)

    def error(self, expected: str) -> UserError:
        line = self.content.count(b"\n", 0, self.position) + 1
        return UserError(
            f"{self.path}:{line}: expected {expected}, found {self.token or 'the end'}. "
            "Only whole HTK models with diagonal Gaussians in one stream can be read."
        )

    def advance(self) -> None:
        match = TOKEN.match(self.content, self.position)
        if not match:
            # In quotes, this cannot be taken for a keyword.
            rest = self.content[self.position :].lstrip()[:20].decode(errors="replace")
            self.token = rest and repr(rest)
            return
        self.position, self.binary = match.end(), match[5] is not None
        if match[1]:
            self.token = match[1].decode(errors="replace").upper()
        elif match[2]:
            self.token, self.name = f"~{match[2].decode()}", _unquoted(match[3] or match[4] or b"")
        else:
            self.token = BINARY_KEYWORDS.get(match[5][0], f"keyword {match[5][0]}")

    def numbers(self, count: int, binary_type: str) -> np.ndarray:
        try:
            if self.binary:
                values = np.frombuffer(self.content, binary_type, count, self.position)
                self.position += values.nbytes
                return values.astype(float)
            texts: list[float] = []
            while len(texts) < count and (match := NUMBER.match(self.content, self.position)):
                texts.append(float(match[1]))
                self.position = match.end()
            return np.array(texts).reshape(count)
        except ValueError:
            raise self.error(f"{count} numbers") from None

    def integer(self) -> int:
        value = self.numbers(1, ">i2")[0]
        if not (0 < value < 2**15 and value.is_integer()):
            raise self.error(f"a positive whole number in place of {value:g}")
        return int(value)

    def expect(self, keyword: str) -> None:
        if self.token != keyword:
            raise self.error(f"<{keyword}>")

    def take(self, keyword: str, count: int = 0, binary_type: str = ">i2") -> np.ndarray:
        """Read a keyword, and return the numbers that follow it."""
        self.expect(keyword)
        values = self.numbers(count, binary_type)
        self.advance()
        return values

    def array(self, keyword: str, rank: int) -> np.ndarray:
        self.expect(keyword)
        size = self.integer()
        return self.take(keyword, size**rank, ">f4").reshape((size,) * rank)

    def skip_options(self) -> None:
        while True:
            if self.token in ("STREAMINFO", "STREAM"):
                if self.integer() != 1:
                    raise self.error("one stream")
                self.numbers(int(self.token == "STREAMINFO"), ">i2")
            elif self.token == "VECSIZE":
                self.vector_size = self.integer()
            elif self.token == "HMMSETID":
                name = NUMBER.match(self.content, self.position)
                self.position = name.end() if name else self.position
            elif self.token.split("_")[0] in BASE_KINDS:
                if self.kind and set(self.kind.split("_")) != set(self.token.split("_")):
                    raise self.error(f"the kind {self.kind} throughout")
                self.kind = self.token
            elif self.token not in ("NULLD", "DIAGC"):
                return
            self.advance()

    def read_macros(self) -> dict[tuple[str, str], Any]:
        self.advance()
        while self.token:
            letter, name = self.token, self.name
            if letter not in ("~o", "~h", "~s", "~m", *ARRAYS):
                raise self.error("a macro such as ~h")
            if letter == "~h" and (letter, name) in self.macros:
                raise self.error(f"only one definition of '{name}'")
            self.advance()
            self.skip_options()
            if letter != "~o":
                self.macros[letter, name] = self.definition(letter)
        return self.macros

    def definition(self, letter: str) -> Any:
        if letter in ARRAYS:
            return self.array(*ARRAYS[letter])
        return {"~h": self.hmm, "~s": self.state, "~m": self.gaussian}[letter]()

    def item(self, letter: str) -> Any:
        """Read a definition, or a reference to a macro, and return its value."""
        if self.token != letter:
            return self.definition(letter)
        if (value := self.macros.get((letter, self.name))) is None:
            raise self.error(f"an earlier definition of '{self.name}'")
        self.advance()
        return value

    def gaussian(self) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = self.item("~u"), self.item("~v")
        if self.token == "GCONST":
            self.take("GCONST", 1, ">f4")
        return mean, variance

    def state(self) -> list[Component]:
        if self.token == "NUMMIXES":
            self.take("NUMMIXES", 1)
        self.skip_options()
        components: list[Component] = []
        while self.token == "MIXTURE":
            self.integer()
            weight = float(self.take("MIXTURE", 1, ">f4")[0])
            if not 0 <= weight <= 1.01:
                raise self.error(f"a mixture weight from 0 to 1 in place of {weight:g}")
            components.append((weight, self.item("~m")))
        if components and not any(weight for weight, _ in components):
            raise self.error("a mixture weight above 0")
        return [part for part in components if part[0]] or [(1.0, self.item("~m"))]

    def hmm(self) -> tuple[list[list[Component]], np.ndarray]:
        self.take("BEGINHMM")
        self.skip_options()
        self.expect("NUMSTATES")
        size, states = self.integer(), []
        self.advance()
        self.skip_options()
        for number in range(2, size):
            if self.token != "STATE" or self.integer() != number:
                raise self.error(f"<STATE> {number}")
            self.advance()
            states.append(self.item("~s"))
        matrix = self.item("~t")
        if self.token != "ENDHMM" or len(matrix) != size:
            raise self.error(f"transitions for {size} states and <ENDHMM>")
        is_whole = ((matrix >= 0) & (matrix <= 1.01)).all() and not matrix[:, 0].any()
        if not is_whole or abs(matrix[:-1].sum(axis=1) - 1).max(initial=0) > 0.01:
            raise self.error("transition probabilities that sum to 1 in each row")
        self.advance()
        return states, matrix


def read_mmf(paths: list[Path], silence: tuple[str, ...]) -> HtkModels:
    """Read text or binary model files as one, as HTK does with ``-H macros -H models``."""
    content = b"\n".join(path.read_bytes().removeprefix(b"\xef\xbb\xbf") for path in paths)
    parser = _Parser(content, paths[0] if len(paths) == 1 else Path("+".join(map(str, paths))))
    hmms = {name: hmm for (letter, name), hmm in parser.read_macros().items() if letter == "~h"}
    if not hmms:
        raise parser.error("a model, ~h")
    first_use: dict[int, State] = {}
    mixtures, ties = [], []
    for phone, (states, _) in enumerate(hmms.values()):
        for number, mixture in enumerate(states, 1):
            if id(mixture) in first_use:
                ties.append(((phone, number), first_use[id(mixture)]))
            else:
                first_use[id(mixture)] = (phone, number)
                mixtures.append(mixture)
    matrices = tuple(matrix for _, matrix in hmms.values())
    topology = Topology(tuple(hmms), tuple(p for p in silence if p in hmms), matrices, tuple(ties))
    topology.validate()
    weights, gaussians = zip(*(part for mixture in mixtures for part in mixture), strict=True)
    means, variances = zip(*gaussians, strict=True)
    if {len(vector) for vector in means + variances} != {parser.vector_size or len(means[0])}:
        raise UserError(f"{parser.path}: the vectors differ in size.")
    gmm = Gmm(offsets_of([len(m) for m in mixtures]), *map(np.array, (weights, means, variances)))
    if not (np.isfinite([gmm.means, gmm.variances]).all() and (gmm.variances > 0).all()):
        raise UserError(f"{parser.path}: a mean is not finite, or a variance not positive.")
    return HtkModels(topology, Tree.context_independent(topology), gmm, parser.kind or "USER")


def _unquoted(name: bytes) -> str:
    def plain(match: re.Match[bytes]) -> bytes:
        return bytes([int(match[1], 8) & 255]) if len(match[1]) == 3 else match[1]

    return re.sub(rb"\\([0-7]{3}|.)", plain, name).decode(errors="replace")


def _quoted(name: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


def _numbers(values: np.ndarray) -> str:
    return "".join(f" {value:e}" for value in values.tolist())


def _state_lines(gmm: Gmm, pdf: int) -> Iterator[str]:
    gaussians = range(gmm.offsets[pdf], gmm.offsets[pdf + 1])
    yield f"<NUMMIXES> {len(gaussians)}"
    for number, g in enumerate(gaussians, 1):
        yield f"<MIXTURE> {number} {gmm.weights[g]:e}"
        yield from (f"<MEAN> {gmm.dim}", _numbers(gmm.means[g]))
        yield from (f"<VARIANCE> {gmm.dim}", _numbers(gmm.variances[g]))
        yield f"<GCONST> {np.log(2 * np.pi * gmm.variances[g]).sum():e}"


def mmf_lines(model: Model) -> Iterator[str]:
    pipeline, topology, gmm = model.pipeline, model.topology, model.gmm
    if (model.tree.key != LEAF).any() or pipeline.matrix is not None:
        raise UserError(
            "only whole-word and monophone models without a projection can be written for HTK."
        )
    if pipeline.tandem:
        raise UserError("HTK cannot apply this model's tandem network.")
    kind = with_deltas(model.features.htk_kind, len(pipeline.delta_windows))
    if pipeline.cmvn != "none":
        plain = pipeline.cmvn == "utterance" and not pipeline.norm_vars and "_E" not in kind
        if plain:
            kind += "_Z"
        else:
            console.warn("HTK's _Z differs from this model's normalisation. Normalise beforehand.")
    yield from ("~o", f"<STREAMINFO> 1 {gmm.dim}", f"<VECSIZE> {gmm.dim}<NULLD><{kind}><DIAGC>")
    pdfs = model.tree.pdf[model.tree.root]
    shared = np.bincount(pdfs) > 1
    for pdf in np.flatnonzero(shared).tolist():
        yield from (f'~s "pdf{pdf}"', *_state_lines(gmm, pdf))
    for phone, (name, matrix) in enumerate(zip(topology.phones, topology.matrices, strict=True)):
        yield from (f"~h {_quoted(name)}", "<BEGINHMM>", f"<NUMSTATES> {len(matrix)}")
        for number, pdf in enumerate(pdfs[topology.phone_of_state == phone].tolist(), 2):
            yield f"<STATE> {number}"
            yield from [f'~s "pdf{pdf}"'] if shared[pdf] else _state_lines(gmm, pdf)
        yield from (f"<TRANSP> {len(matrix)}", *map(_numbers, matrix), "<ENDHMM>")
