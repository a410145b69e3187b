"""Choose the sets of words between which a threshold experiment's answers choose."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from icefall_ext.analysis.reading import read_trials
from icefall_ext.analysis.thresholds import closed_sets_of
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import to_nfc
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.scoring.trials import LISTENER

MOST_SETS = 500
Sets = dict[str, list[str]]  # the words, by the set's name


def choose_closed_sets(
    recordings: Sequence[Utterance], request: Path | str, listeners: Sequence[Path]
) -> Sets:
    """Return the sets that ``request`` names, or else the corpus's, the listeners', or one of all.

    The request is a table, or a list of all, pairs, and words joined by underscores.
    """
    words = sorted({recording.text or "" for recording in recordings})
    whole = {"_".join(words) if len(words) == 2 else "all": words}
    sets: Sets = defaultdict(list)
    if isinstance(request, Path):
        for row in read_rows(request, ["closed_set", "word"]):
            sets[row["closed_set"]].append(" ".join(row["word"].split()))
    elif request:
        for item in filter(None, map(str.strip, to_nfc(request).split(","))):
            if (
                item.startswith("/") and Path(item).is_dir()
            ):  # A recipe took the name for a folder's.
                item = Path(item).name
            if item == "pairs":
                sets |= {"_".join(pair): list(pair) for pair in combinations(words, 2)}
            else:
                sets |= whole if item == "all" else {item: item.split("_")}
    elif all("closed_set" in recording.conditions for recording in recordings):
        for recording in recordings:
            sets[recording.conditions["closed_set"]].append(recording.text or "")
    else:
        for name, own in closed_sets_of(read_trials(listeners, LISTENER)).items():
            if own[1:] and set(own) <= set(words) and own not in sets.values():
                sets[name or "_".join(own)] = own
    chosen = {name: sorted(set(own)) for name, own in (sets or whole).items()}
    if len(chosen) > MOST_SETS:
        raise UserError(f"--closed-sets gives {len(chosen)} sets, and the limit is {MOST_SETS}.")
    problems = [f"{name}: has only one word" for name, own in chosen.items() if not own[1:]]
    problems += [
        f"{name}: there is no recording of '{word}'"
        for name, own in chosen.items()
        for word in own
        if word not in words
    ]
    refuse(problems, "these closed sets do not fit the corpus. Write each as in aba_ada:")
    return chosen
