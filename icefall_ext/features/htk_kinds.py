"""Name and compare HTK's parameter kinds, such as MFCC_E_D_A. This module loads without numpy."""

from typing import NamedTuple

from icefall_ext.pipeline.errors import UserError

BASE_KINDS = (
    "WAVEFORM LPC LPREFC LPCEPSTRA LPDELCEP IREFC MFCC FBANK MELSPEC USER DISCRETE PLP".split()
)
QUALIFIERS = {letter: 0o100 << bit for bit, letter in enumerate("ENDACZK0VT")}
_ENERGIES = {"E", "0"}


class Conversion(NamedTuple):
    """This says what turns stored features into those that an HTK model scores."""

    removes_mean: bool
    delta_orders: int
    drops_energy: bool  # the last static value, after its deltas were taken


def kind_code(name: str) -> int:
    base, *qualifiers = name.split("_")
    return BASE_KINDS.index(base) + sum(QUALIFIERS[letter] for letter in set(qualifiers))


def kind_name(code: int) -> str:
    letters = [letter for letter, bit in QUALIFIERS.items() if code & bit]
    return "_".join([BASE_KINDS[code & 0o77], *letters])


def with_deltas(kind: str, orders: int) -> str:
    """Return the kind after appending deltas, or USER where HTK has no name for it."""
    if orders and ("_D" in kind or orders > 3):
        return "USER"
    return kind_name(kind_code("_".join([kind, *"DAT"[:orders]])))


def with_own_deltas(kind: str) -> str:
    """Return the kind of features that hold derivatives, whether or not their files say so."""
    return kind if "_D" in kind else with_deltas(kind, 1)


def _parts(kind: str) -> tuple[str, set[str]]:
    """Return the base kind, and the qualifiers that concern the values and not their storage."""
    base, *qualifiers = kind.split("_")
    return base, set(qualifiers) - {"C", "K"}


def static_kind(kind: str) -> str:
    """Return the kind without deltas and normalisation, as a front end gives it."""
    base, qualifiers = _parts(kind)
    return "_".join([base, *(letter for letter in "E0" if letter in qualifiers)])


def conversion(stored: str, model: str) -> Conversion:
    """Return how features of one kind become a model's, or refuse them."""
    have, wanted = _parts(stored)[1], _parts(model)[1]
    deltas, missing = wanted & set("DAT"), wanted - have
    if wanted - set("ENDAZ0T") or deltas != set("DAT"[: len(deltas)]):
        raise UserError(f"the model's kind {model} is not one of continuous features in HTK.")
    if "N" in wanted and not (deltas and len(wanted & _ENERGIES) == 1):
        raise UserError(f"the model's kind {model} has _N, which needs _D and one of _E and _0.")
    advice = f"Give features of the kind {static_kind(model)}, or HCopy's of the model's own kind."
    # Normalising, or taking deltas, would act on any stored deltas too.
    has_other_deltas = "D" in have and missing - {"N"}
    if static_kind(stored) != static_kind(model) or have - wanted or has_other_deltas:
        raise UserError(f"the model is {model}, and the features are {stored}. {advice}")
    if "Z" in missing and "E" in wanted and "N" not in wanted:
        raise UserError(
            f"{model} keeps the mean of its energy alone. Make the features with HCopy, read "
            "them with steps/import_htk_feats.sh, and name that directory in --features."
        )
    return Conversion("Z" in missing, len(missing & deltas), "N" in missing)


def is_known(front_end: str, kind: str) -> bool:
    """Tell whether a kind says what features are. USER does not, except from our front ends."""
    return kind != "USER" or not (front_end == "external" or front_end.startswith("user-"))


def require_same_kind(
    mine: tuple[str, str], yours: tuple[str, str], ours: object, theirs: object
) -> None:
    """Refuse features of another kind, as HTK does. Each side is a front end and its kind."""
    if not (is_known(*mine) and is_known(*yours)):
        return
    wanted, found = _parts(mine[1]), _parts(yours[1])
    # Earlier releases stored only the base kind of an imported model.
    is_base_only = mine[0] == "external" and not wanted[1]
    if wanted != found and not (is_base_only and wanted[0] == found[0]):
        raise UserError(
            f"the kind of features is {mine[1]} in {ours}, and {yours[1]} ({yours[0]}) in "
            f"{theirs}. Make features of the same kind. If the model is HTK's, you can also name "
            "the features in steps/import_htk.sh --features."
        )
