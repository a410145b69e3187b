"""An index directory: terms and their pronunciations. It serves any model that has those phones."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from pathlib import Path

import numpy as np

from icefall_ext.kernels.ragged import Ragged, offsets_of
from icefall_ext.lang.lang_dir import BEGIN, END, INSIDE, POSITIONS, SINGLE
from icefall_ext.lang.pronunciations import Pronunciations
from icefall_ext.pipeline import console
from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.errors import UserError, listing, refuse
from icefall_ext.pipeline.files import numbered_fields, read_versioned, write_json

FORMAT_VERSION = 1
MOST_PRONUNCIATIONS = 16  # of a term of several words
LONGEST_TERM = 200  # phones


@dataclass(frozen=True)
class Index:
    terms: list[str]
    phones: list[str]
    units: Ragged  # of each pronunciation: number in ``phones`` * POSITIONS + position in its word
    first: np.ndarray  # (terms + 1,) each term's pronunciations

    @classmethod
    def build(cls, word_list: Path, lexicon: Pronunciations, skip_missing: bool) -> "Index":
        """A term is a line. Its words are looked up as they are written, and else in any case."""
        folded = {word.casefold(): ways for word, ways in reversed(lexicon.items())}
        terms: dict[str, list[tuple[tuple[str, ...], ...]]] = {}
        missing = []
        for where, words in numbered_fields(word_list):
            ways = [lexicon.get(word) or folded.get(word.casefold(), []) for word in words]
            if not all(ways):
                missing.append(f"{where}: {words[ways.index([])]}")
            elif sum(max(map(len, own)) for own in ways) > LONGEST_TERM:
                raise UserError(f"{where}: over {LONGEST_TERM} phones. Put one term on each line.")
            else:
                most = MOST_PRONUNCIATIONS if words[1:] else None
                terms[" ".join(words)] = list(islice(product(*ways), most))
        if not terms:
            raise UserError(f"{word_list} has no term that is in the lexicon.{listing(missing)}")
        if missing and skip_missing:
            console.warn(f"{len(missing)} terms are left out for these words:{listing(missing)}")
            console.log("\n".join(missing[20:]))
        else:
            refuse(missing, "add these words to the lexicon, or give --skip-missing true:")
        spoken = [way for ways in terms.values() for way in ways]
        parts = [word for way in spoken for word in way]
        numbers = {p: n for n, p in enumerate(sorted({phone for word in parts for phone in word}))}
        ends = offsets_of([len(word) for word in parts])
        positions = np.full(ends[-1], INSIDE)
        positions[ends[:-1]], positions[ends[1:] - 1] = BEGIN, END
        positions[ends[:-1][np.diff(ends) == 1]] = SINGLE
        units = np.array([numbers[p] for word in parts for p in word]) * POSITIONS + positions
        return cls(
            list(terms),
            list(numbers),
            Ragged(units.astype(np.int32), ends[offsets_of([len(way) for way in spoken])]),
            offsets_of([len(ways) for ways in terms.values()]),
        )

    @cached_property
    def strings(self) -> Ragged:
        """Each pronunciation as numbers in ``phones``."""
        return self.units.with_values(self.units.values // POSITIONS)

    def by_term(self, scores: np.ndarray) -> np.ndarray:
        """From the scores of pronunciations, that of each term's best."""
        return np.maximum.reduceat(scores, self.first[:-1])

    def write(self, directory: Path) -> None:
        arrays = {"units": self.units.values, "offsets": self.units.offsets, "first": self.first}
        write_arrays(directory / "index.npz", arrays)
        description = {"format_version": FORMAT_VERSION, "phones": self.phones, "terms": self.terms}
        write_json(directory / "index.json", description)

    @classmethod
    def read(cls, directory: Path) -> "Index":
        remedy = "Run utils/make_index.sh."
        stored = read_versioned(directory / "index.json", "index", FORMAT_VERSION, remedy)
        arrays = read_arrays(directory / "index.npz")
        units = Ragged(arrays["units"], arrays["offsets"])
        return cls(stored["terms"], stored["phones"], units, arrays["first"])


def best_first(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores. Of equal ones the earlier wins, and -inf never does."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    places = np.flatnonzero((scores >= least) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:count]]
