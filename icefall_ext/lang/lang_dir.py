"""A lang directory holds the words, phones, pronunciations and topologies that graphs need."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from icefall_ext.lang.dictionary import Dictionary, Entry, read_stored_lexicon
from icefall_ext.lang.options import LangOptions
from icefall_ext.lang.topology import Topology, default_commands
from icefall_ext.pipeline import console, files
from icefall_ext.pipeline.errors import UserError, listing, refuse

FORMAT_VERSION = 1
# A unit is a phone at a position in its word: phone * POSITIONS + position.
POSITIONS = 4
SINGLE, BEGIN, END, INSIDE = range(POSITIONS)
SUFFIXES = ("_S", "_B", "_E", "_I")
_IN_CONTEXT = re.compile(r"([^-+]+-)?(?P<phone>[^-+]+)(\+[^-+]+)?")


@dataclass(frozen=True)
class Lang:
    entries: list[Entry]
    topology: Topology
    optional_silence: str | None
    silence_probability: float
    position_dependent: bool
    oov: str | None
    questions: list[list[str]]

    @classmethod
    def read(cls, directory: Path) -> "Lang":
        remedy = "Run utils/prepare_lang.sh."
        stored = files.read_versioned(directory / "lang.json", "lexicon", FORMAT_VERSION, remedy)
        commands = files.numbered_fields(directory / "topology", comments=True)
        return cls(
            read_stored_lexicon(directory / "lexiconp.txt"),
            Topology.define(stored["phones"], stored["silence"], commands),
            stored["optional_silence"],
            stored["silence_probability"],
            stored["position_dependent"],
            stored["oov"],
            stored["questions"],
        )

    def for_model(self, topology: Topology) -> "Lang":
        """Return a copy with a model's numbering of the phones, which may differ from ours."""
        used = {phone for entry in self.entries for phone in entry.phones}
        used |= {self.optional_silence} if self.optional_silence and self.pause else set()
        _require_contexts_used(topology.phones, used)
        refuse(sorted(used - set(topology.phones)), "the model lacks these phones of the lexicon:")
        return replace(self, topology=replace(topology, silence=self.topology.silence))

    def without_positions(self) -> "Lang":
        return replace(self, position_dependent=False)

    @cached_property
    def words(self) -> list[str]:
        """Return the words in the order of their ids. Id 0 is epsilon."""
        return ["<eps>", *dict.fromkeys(entry.word for entry in self.entries)]

    @cached_property
    def word_ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words) if number}

    @cached_property
    def silent_words(self) -> list[str]:
        """Return the words made of silence phones alone, which are neither output nor scored."""
        silence = set(self.topology.silence)
        spoken = {entry.word for entry in self.entries if not silence.issuperset(entry.phones)}
        return [word for word in self.word_ids if word not in spoken]

    @cached_property
    def pronunciations(self) -> list[list[tuple[float, list[int]]]]:
        """Return, by word id, the log probability and the units of each pronunciation."""
        table: list[list[tuple[float, list[int]]]] = [[] for _ in self.words]
        for entry in self.entries:
            units = self.units(entry.phones)
            table[self.word_ids[entry.word]].append((math.log(entry.probability), units))
        return table

    @cached_property
    def _phone_ids(self) -> dict[str, int]:
        return {phone: number for number, phone in enumerate(self.topology.phones)}

    def units(self, phones: Sequence[str]) -> list[int]:
        positions = [SINGLE] * len(phones)
        if self.position_dependent and len(phones) > 1:
            positions = [BEGIN, *[INSIDE] * (len(phones) - 2), END]
        return [self._phone_ids[p] * POSITIONS + k for p, k in zip(phones, positions, strict=True)]

    @cached_property
    def pause(self) -> tuple[int, float, float] | None:
        """Return the optional silence's unit, and the log probabilities to take and skip it."""
        prob = self.silence_probability
        if self.optional_silence is None or not prob:
            return None
        return self.units([self.optional_silence])[0], math.log(prob), math.log1p(-prob)

    def numbered(self, transcripts: Iterable[Sequence[str]]) -> list[tuple[int, ...]]:
        """Return transcripts as word ids. Missing words become the OOV word, if there is one."""
        transcripts = list(transcripts)
        ids = self.word_ids
        if missing := Counter(w for words in transcripts for w in words if w not in ids):
            counts = [f"{count} {word}" for word, count in missing.most_common()]
            known = sum(map(len, transcripts)) - missing.total()
            if self.oov is None or not known:
                raise UserError(
                    f"add these words to the lexicon (count, word):{listing(counts, 200)}"
                )
            console.warn(
                f"these words are not in the lexicon, and become {self.oov}:{listing(counts)}"
            )
            console.log("\n".join(counts[20:]))
        unknown = ids.get(self.oov or "", 0)
        return [tuple(ids.get(word, unknown) for word in words) for words in transcripts]


def _require_contexts_used(hmms: Sequence[str], used: set[str]) -> None:
    """Refuse a lexicon of plain phones for HMMs that HTK has named after their contexts."""
    named = [m for hmm in hmms if (m := _IN_CONTEXT.fullmatch(hmm)) and m["phone"] != hmm]
    idle = [match[0] for match in named if match["phone"] in used]
    if not idle or any(match[0] in used for match in named):
        return
    message = (
        f"the model has HMMs for phones in context, such as {idle[0]}, and the lexicon uses none. "
        "HTK's triphones are not expanded here: spell the lexicon with the names of the HMMs, "
        "or import the monophones."
    )
    if any("+" in hmm for hmm in idle):
        raise UserError(message)
    console.warn(message)  # they may be whole words, such as forty-two


def write_lang(
    dict_dir: Path, oov: str, options: LangOptions, out: Path, topology: Path | None = None
) -> Lang:
    dictionary = Dictionary.read(dict_dir)
    oov = files.to_nfc(oov)
    if oov and all(entry.word != oov for entry in dictionary.entries):
        raise UserError(f"the OOV word '{oov}' is not in the lexicon. Add it, or give '' for none.")
    if dictionary.optional_silence is None and options.sil_prob not in (0, LangOptions.sil_prob):
        console.warn(f"--sil-prob has no effect, as {dict_dir} names no optional silence.")
    phones = [*dictionary.silence, *dictionary.nonsilence]
    defaults = default_commands(options.num_nonsil_states, options.num_sil_states)
    commands = [("the default topology", line.split()) for line in defaults]
    if topology or (dict_dir / "topology").exists():
        commands += files.numbered_fields(topology or dict_dir / "topology", comments=True)
    Topology.define(phones, dictionary.silence, commands)
    files.write_lines(out / "topology", (" ".join(fields) for _, fields in commands))
    entries = (f"{e.word} {e.probability} {' '.join(e.phones)}" for e in dictionary.entries)
    files.write_lines(out / "lexiconp.txt", entries)
    description = {
        "format_version": FORMAT_VERSION,
        "phones": phones,
        "silence": dictionary.silence,
        "optional_silence": dictionary.optional_silence,
        "silence_probability": options.sil_prob,
        "position_dependent": options.position_dependent_phones,
        "oov": oov or None,
        "questions": dictionary.questions,
    }
    files.write_json(out / "lang.json", description)
    return Lang.read(out)
