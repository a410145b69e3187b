"""Select and combine the utterances of data directories, and carry their features along."""

import heapq
import random
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from icefall_ext.data.data_dir import repeated
from icefall_ext.data.kaldi_dir import FRAME_SHIFT, read_table, write_table
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError, refuse

PER_UTTERANCE = ("feats.scp", "utt2num_frames", "feats.origins")
LARGEST_CLOSED_SET = 200  # transcripts, where the data does not say that it is one


def carry_features(sources: Sequence[Path], utterances: Sequence[Utterance], out: Path) -> None:
    """Index the sources' archives for these utterances, if every source has features."""
    if not all((source / "feats.scp").exists() for source in sources):
        return
    indexes = [read_table(source / "feats.scp", []) for source in sources]
    home = {name: number for number, index in enumerate(indexes) for name in index}
    for name in PER_UTTERANCE:
        tables = indexes if name == "feats.scp" else [read_table(s / name, []) for s in sources]
        ids = (u.id for u in utterances if u.id in home and u.id in tables[home[u.id]])
        table = {key: tables[home[key]][key] for key in ids}
        # Kaldi needs its tables whole, but origins may be known of only some utterances.
        if all(tables) or (table and name == "feats.origins"):
            write_table(out / name, table)
    if (sources[0] / "feats.json").exists():
        shutil.copyfile(sources[0] / "feats.json", out / "feats.json")
    elif (sources[0] / FRAME_SHIFT).exists():
        shutil.copyfile(sources[0] / FRAME_SHIFT, out / FRAME_SHIFT)


def by_speaker(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.speaker].append(utterance)
    return [groups[speaker] for speaker in sorted(groups)]


def evenly(utterances: Sequence[Utterance], count: int) -> list[Utterance]:
    """Return up to ``count`` utterances, evenly spread over the sequence."""
    count = min(count, len(utterances))
    return [utterances[k * len(utterances) // count] for k in range(count)]


def balanced(
    utterances: Sequence[Utterance], labels: Sequence[str], count: int, taken: Counter[str]
) -> list[Utterance]:
    """Return up to ``count`` utterances in their order, with each label as often as can be.

    ``taken`` counts the labels that earlier calls chose, and gains those that this one chooses.
    """
    places, shares = defaultdict(list), Counter[str]()
    for place, label in enumerate(labels):
        places[label].append(place)
    queue = sorted((taken[label], number, label) for number, label in enumerate(places))
    for _ in range(min(count, len(labels))):
        before, number, label = heapq.heappop(queue)
        shares[label] += 1
        if shares[label] < len(places[label]):
            heapq.heappush(queue, (before + 1, number, label))
    taken.update(shares)
    # Each label starts further into its utterances, so that the speakers vary too.
    chosen = (
        places[label][(k * len(shares) + number) * len(places[label]) // (share * len(shares))]
        for number, (label, share) in enumerate(shares.items())
        for k in range(share)
    )
    return [utterances[place] for place in sorted(chosen)]


def spread(groups: Sequence[Sequence[Utterance]], count: int) -> list[Utterance]:
    """Return ``count`` utterances of each group: evenly, and in a closed set balanced too."""

    def response(utterance: Utterance) -> str:
        return utterance.conditions.get("target") or utterance.text or ""

    every = [utterance for group in groups for utterance in group]
    is_closed = len(set(map(response, every))) <= min(LARGEST_CLOSED_SET, len(every) / 2)
    is_closed |= all("target" in utterance.conditions for utterance in every)
    taken, chosen = Counter[str](), set[str]()
    for group in groups:
        # An utterance's noisy copies are neighbours, so even steps could meet only one SNR.
        own = sorted(group, key=lambda u: (u.snr, u.conditions.get("noise", "")))
        labels = list(map(response, own))
        some = balanced(own, labels, count, taken) if is_closed else evenly(own, count)
        chosen.update(utterance.id for utterance in some)
    return [utterance for utterance in every if utterance.id in chosen]


def whole_speakers(utterances: Sequence[Utterance], count: int, seed: int) -> list[Utterance]:
    """Return all utterances of random speakers, taken until there are at least ``count``."""
    groups = by_speaker(utterances)
    random.Random(seed).shuffle(groups)
    chosen: list[Utterance] = []
    while groups and len(chosen) < count:
        chosen += groups.pop()
    return chosen


def listed(
    utterances: Sequence[Utterance], path: Path, key: Callable[[Utterance], str]
) -> list[Utterance]:
    """Return the utterances whose key is the first field of a line of the file."""
    if not path.is_file():
        raise UserError(f"{path} does not exist.")
    names = read_table(path, []).keys()
    refuse(sorted(names - set(map(key, utterances))), f"{path} lists what the data does not have:")
    return [utterance for utterance in utterances if key(utterance) in names]


def matching(utterances: Sequence[Utterance], tests: Sequence[str]) -> list[Utterance]:
    """Return the utterances that pass ``field=value`` tests. One value of each field must match."""
    allowed = defaultdict(set)
    for test in tests:
        name, equals, value = test.partition("=")
        if not equals:
            raise UserError(f"--where: expected field=value, found '{test}'.")
        allowed[name].add(value)
    return [u for u in utterances if all(u.field(name) in allowed[name] for name in allowed)]


def copies_of(originals: Sequence[Utterance], utterances: Sequence[Utterance]) -> list[Utterance]:
    """Return the utterances that are among ``originals``, or are copies of one of them."""
    sources = {u.id: u.conditions.get("source_id", u.id) for u in originals}

    def is_wanted(utterance: Utterance) -> bool:
        # A copy of a copy names the first source, and its id starts with its own original's.
        name, source = utterance.id, utterance.conditions.get("source_id")
        if name in sources or source in sources:
            return True
        starts = (name[:end] for end, letter in enumerate(name) if letter == "-")
        return source is not None and any(sources.get(start) == source for start in starts)

    return list(filter(is_wanted, utterances))


def combined(parts: Sequence[Sequence[Utterance]], union: bool) -> list[Utterance]:
    """Join lists of utterances. With ``union``, one that is in several lists is taken once."""
    from icefall_ext.data.sources import describe

    utterances = [utterance for part in parts for utterance in part]
    if union:
        first = {utterance.id: utterance for utterance in reversed(utterances)}
        utterances = [u for u in utterances if first[u.id] is u or first[u.id] != u]
    refuse(repeated(utterance.id for utterance in utterances), "these ids are in two directories:")
    sources = {(u.recording.id, str(describe(u.recording))) for u in utterances if u.recording}
    refuse(repeated(name for name, _ in sources), "these ids name two different recordings:")
    if len({(u.recording is None, u.text is None) for u in utterances}) > 1:
        raise UserError("only some of the directories have audio, or transcripts.")
    return utterances
