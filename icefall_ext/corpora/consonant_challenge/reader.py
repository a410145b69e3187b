"""Reading a copy of the Consonant Challenge: its audio, segmentations and offsets."""

import filecmp
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from icefall_ext.corpora.consonant_challenge.files import (
    Entry,
    entries_by_path,
    entries_by_table,
    group_of,
    is_practice,
)
from icefall_ext.corpora.consonant_challenge.layout import (
    CONSONANTS,
    GROUPS,
    PUBLISHED_COUNTS,
    SETS,
    STEM,
    TRAIN,
    VOWELS,
    Group,
    Item,
)
from icefall_ext.corpora.consonant_challenge.offsets import place_in_noise
from icefall_ext.corpora.source import Source
from icefall_ext.data.facts import shared_speaker_notes
from icefall_ext.data.file_tree import File, FileTree
from icefall_ext.data.phone_labels import SILENCE, Segment, read_mlf, speech_span, spoken
from icefall_ext.data.tokens import Token, noting, odd_rates, probed
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError, listing

Labels = dict[Group | None, dict[str, list[Segment]]]  # by set, where that is known, and stem
_LETTERS = {phone: letter for letter, phone in VOWELS.items()}
_STRESSES = {"1": "front", "2": "end"}
_PHONES = {SILENCE, *CONSONANTS, *_LETTERS}
_REMEDY = (
    "If the files are all there, give --table: a table with the columns file, set (train, test1 to "
    "test7, dev1 to dev7) and label (an item such as ichu, or its consonant)."
)


def read_challenge(source: Source, channels: int = 1, table: Path | None = None) -> list[Token]:
    """Return the tokens of all sets.

    If a set is there both with one channel and with two, ``channels`` says which to take.
    """
    tree, problems, notes = source.tree, source.problems, source.notes
    found = entries_by_path(tree)
    listed = entries_by_table(tree, table, problems) if table else {}
    claimed = {entry.file for entries in listed.values() for entry in entries}
    labels = _read_segmentations(tree, problems)
    sets: dict[Group, list[Token]] = {}
    surprises: list[str] = []
    for group in GROUPS:
        entries = listed.get(group) or [e for e in found[group] if e.file not in claimed]
        if not entries:
            surprises.append(f"{group.name}: no files")
            continue
        recorded = _one_version(entries, channels, problems)
        if len(recorded) > PUBLISHED_COUNTS[group.part] and group not in listed:
            surprises.append(
                f"{group.name}: {len(recorded)} files and not {PUBLISHED_COUNTS[group.part]}, so "
                "practice items may be among them"
            )
        sets[group] = _tokens(group, recorded, labels[None] | labels[group], surprises)
        _place(source, group, sets[group])
    tokens = [token for own_tokens in sets.values() for token in own_tokens]
    problems += odd_rates(tokens)
    repeated = Counter(token.utterance.id for token in tokens)
    surprises += [
        f"{count} different files would have the id {name}. List one, or give each its speaker"
        for name, count in repeated.items()
        if count > 1
    ]
    if problems or surprises:
        help_ = f"\nIt holds:{tree.contents()}\n{_REMEDY}" if surprises else ""
        raise UserError(
            f"{tree.corpus} is damaged, or not laid out as expected:"
            f"{listing(problems, 200)}{listing(surprises, 40)}{help_}"
        )
    if strays := [entry.file.name for entry in found[None] if entry.file not in claimed]:
        notes.append(f"{len(strays)} audio files are in no set and left out, such as {strays[0]}.")
    _compare_counts(source, sets)
    return tokens


def _read_segmentations(tree: FileTree, problems: list[str]) -> Labels:
    """Return the phone labels without their positions, so that aa1 and aa2 are both aa."""
    labels: Labels = defaultdict(dict)
    for file in tree.files:
        if ".mlf" in file.name.rpartition("/")[2].lower() and not is_practice(file.name):
            for name, segments in read_mlf(Path(file.path), problems).items():
                *folders, stem = name.lower().split("/")
                pooled = [s._replace(phone=s.phone.lower().rstrip("12")) for s in segments]
                labels[group_of([*_names(file), *folders])][stem] = pooled
    return labels


def _names(file: File) -> list[str]:
    return [*file.folders, file.stem]


def _one_version(
    entries: Sequence[Entry], channels: int, problems: list[str]
) -> list[tuple[Entry, Recording]]:
    """Return the files that have one number of channels, leaving out duplicates."""
    versions: dict[int, list[tuple[Entry, Recording]]] = defaultdict(list)
    paths: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        recording = probed(entry.file.path, problems)
        namesakes = paths[entry.file.stem]
        if recording and not any(filecmp.cmp(recording.source, p, False) for p in namesakes):
            if recording.num_channels > 2:
                problems.append(f"{entry.file.path}: has {recording.num_channels} channels")
            namesakes.append(recording.source)
            versions[recording.num_channels].append((entry, recording))
    return versions.get(channels) or next(iter(versions.values()), [])


def _tokens(
    group: Group,
    recorded: Sequence[tuple[Entry, Recording]],
    labels: dict[str, list[Segment]],
    surprises: list[str],
) -> list[Token]:
    """Return a set's tokens, with their phones as the segmentation gives them."""
    tokens, unlabelled = [], []
    noise, snr = SETS[group.number or 1]
    for entry, recording in recorded:
        name = entry.file.stem.lower()
        stem, own = STEM.search(name), labels.get(name, [])
        letters = "".join(_LETTERS.get(segment.phone, segment.phone) for segment in spoken(own))
        item = entry.item or Item.parse(stem["item"] if stem else letters)
        if item is None:
            unlabelled.append(entry.file.name)
            continue
        # The number is padded, as in f06, so that ids sort as their speakers do.
        speaker = entry.speaker or (f"{stem['gender']}{int(stem['talker']):02d}" if stem else "")
        identifier = "-".join(filter(None, [speaker, "_".join(name.split()), group.name]))
        stress = _STRESSES[stem["stress"]] if stem else "unknown"
        conditions = {"noise": noise, "snr": snr, "stress": stress}
        utterance = Utterance(
            identifier,
            recording,
            speaker or identifier,
            item.word,
            gender=stem["gender"] if stem else None,
            conditions=conditions if group == TRAIN else {**conditions, "test": group.name},
        )
        if entry.speech and entry.speech[0] >= utterance.seconds:
            surprises.append(f"{entry.file.name}: its start in the table, in seconds, is too late")
        tokens.append(Token(group.part, utterance, entry.speech, own))
    if unlabelled:
        surprises.append(
            f"{group.name}: {len(unlabelled)} files have no name like f6aka1.wav and no "
            f"segmentation to give their label, such as {unlabelled[0]}"
        )
    return tokens


def _place(source: Source, group: Group, tokens: list[Token]) -> None:
    """Locate the speech in a set's tokens, and drop labels that have unknown phones."""
    if group.is_noisy and tokens:
        matlab = [
            Path(file.path)
            for file in source.tree.files
            if file.is_a(".mat") and group_of(_names(file)) == group and not is_practice(file.name)
        ]
        with noting(source.problems):
            source.notes += place_in_noise(tokens, matlab)
    else:
        for token in tokens:
            token.place(token.speech or speech_span(token.phones), token.phones)
    for token in tokens:
        if any(segment.phone not in _PHONES for segment in token.phones):
            token.phones = []


def _compare_counts(source: Source, sets: dict[Group, list[Token]]) -> None:
    """Note where the copy differs from the published corpus."""
    unusual = [
        f"{group.name} {len(tokens)}"
        for group, tokens in sets.items()
        if len(tokens) != PUBLISHED_COUNTS[group.part]
    ]
    source.published_counts, notes = not unusual, source.notes
    if unusual and not source.synthetic:
        usual = "{train} training tokens, {test} per test set and {dev} per development set"
        found, published = ", ".join(unusual), usual.format(**PUBLISHED_COUNTS)
        notes.append(f"This copy's counts differ: {found}. The corpus has {published}.")
    unplaced = {g.name: sum(not t.speech for t in own) for g, own in sets.items() if g.is_noisy}
    if counts := [f"{name} {count}" for name, count in unplaced.items() if count]:
        notes.append(f"Tokens without offsets, which keep all their noise: {', '.join(counts)}.")
    train, test = (
        {t.utterance.speaker for group in sets if group.part == part for t in sets[group]}
        for part in ("train", "test")
    )
    notes += shared_speaker_notes(train, test)
