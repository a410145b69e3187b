"""Sort a corpus's own sets, such as train-clean-100 and dev-other, into train, dev and test."""

import re
from collections.abc import Mapping
from functools import cache

from icefall_ext.data.utterance import Utterance

Sets = dict[str, list[Utterance]]  # by the corpus's name for each, which may be empty
PARTS = ("train", "dev", "test")
_WORDS = re.compile(
    r"(?<![a-z])(?:(?P<train>train)|(?P<test>test|eval)"
    r"|(?P<dev>dev(?:el|elopment)?|val(?:id|idation)?)(?![a-z]))"
)


@cache
def part_of(name: str) -> str:
    """Return train, dev, test or ''. The last such word counts, as in Kaldi's train_dev."""
    found = list(_WORDS.finditer(name.lower()))
    return (found[-1].lastgroup or "") if found else ""


def set_named(name: str) -> str:
    """Return the name of a set within that of a file, as test-clean in cuts_test-clean.jsonl."""
    stem = name.lower().partition(".json")[0].partition(".y")[0]
    stem = re.sub(r"[-_.]?(cuts|recordings|supervisions|manifest|metadata|\d{5,})", "", stem)
    return stem[match.start() :] if (match := _WORDS.search(stem)) else ""


def without_copies(sets: Sets, notes: list[str]) -> Sets:
    """Leave out the sets that only repeat others, as Kaldi's train_10k and test_hires do."""
    kept: Sets = {}
    taken: set[tuple[str, str | None]] = set()
    for name in sorted(sets, key=lambda name: (name not in PARTS, len(name), name)):
        own = {(utterance.id, utterance.text) for utterance in sets[name]}
        is_variant = part_of(name) == "train" and "train" in kept
        if name not in PARTS and (is_variant or (own and own <= taken)):
            notes.append(f"The set {name} is taken for a copy of others, and is not used.")
        else:
            kept[name] = sets[name]
            taken |= own
    return kept


def into_parts(sets: Mapping[str, list[Utterance]], notes: list[str]) -> Sets:
    """Return train with dev, test or both, or else all. Several sets of a kind are joined.

    The condition ``test`` keeps several test sets apart in the results.
    """
    names = {part: [n for n in sorted(sets) if sets[n] and part_of(n) == part] for part in PARTS}
    if not (names["train"] and (names["dev"] or names["test"])):
        if named := [name for own in names.values() for name in own]:
            notes.append(
                f"The corpus has no pair of sets to train and test on ({', '.join(named)}), "
                "so all of its speakers are split."
            )
        return {"all": [utterance for name in sorted(sets) for utterance in sets[name]]}
    if others := sum(len(sets[name]) for name in sets if not part_of(name)):
        notes.append(f"{others} utterances are in no training, development or test set.")
    for part in ("dev", "test"):
        for name in names[part] if names[part] != [part] else ():
            for utterance in sets[name]:
                utterance.conditions.setdefault("test", name)
    return {part: [u for name in own for u in sets[name]] for part, own in names.items() if own}
