"""An index holds terms and their pronunciations. It serves any model that has those phones."""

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
        """Index a term from each line. Words are looked up as written, and else in any case."""
        folded = {word.casefold(): prons for word, prons in reversed(lexicon.items())}
        terms: dict[str, list[tuple[tuple[str, ...], ...]]] = {}
        missing = []
        for where, words in numbered_fields(word_list):
            prons = [lexicon.get(word) or folded.get(word.casefold(), []) for word in words]
            if not all(prons):
                missing.append(f"{where}: {words[prons.index([])]}")
            elif sum(max(map(len, own)) for own in prons) > LONGEST_TERM:
                raise UserError(f"{where}: over {LONGEST_TERM} phones. Put one term on each line.")
            else:
                most = MOST_PRONUNCIATIONS if words[1:] else None
                terms[" ".join(words)] = list(islice(product(*prons), most))
        if not terms:
            raise UserError(f"{word_list} has no term that is in the lexicon.{listing(missing)}")
        if missing and skip_missing:
            console.warn(f"{len(missing)} terms are left out for these words:{listing(missing)}")
            console.log("\n".join(missing[20:]))
        else:
            refuse(missing, "add these words to the lexicon, or give --skip-missing true:")
        spoken = [pron for prons in terms.values() for pron in prons]
        parts = [word for pron in spoken for word in pron]
        numbers = {p: n for n, p in enumerate(sorted({phone for word in parts for phone in word}))}
        ends = offsets_of([len(word) for word in parts])
        positions = np.full(ends[-1], INSIDE)
        positions[ends[:-1]], positions[ends[1:] - 1] = BEGIN, END
        positions[ends[:-1][np.diff(ends) == 1]] = SINGLE
        units = np.array([numbers[p] for word in parts for p in word]) * POSITIONS + positions
        return cls(
            list(terms),
            list(numbers),
            Ragged(units.astype(np.int32), ends[offsets_of([len(pron) for pron in spoken])]),
            offsets_of([len(prons) for prons in terms.values()]),
        )

    @cached_property
    def strings(self) -> Ragged:
        """Return each pronunciation as indexes into ``phones``."""
        return self.units.with_values(self.units.values // POSITIONS)

    def by_term(self, scores: np.ndarray) -> np.ndarray:
        """Return each term's best score, given the scores of all pronunciations."""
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
    """Return the indexes of the highest scores, without -inf. Of equal ones the earlier wins."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    places = np.flatnonzero((scores >= least) & (scores > -np.inf))
    return places[np.argsort(-scores[places], kind="stable")[:count]]
