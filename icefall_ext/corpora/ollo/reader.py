"""Reading a copy of OLLO, and checking what its file names are taken to mean."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated, NamedTuple

from icefall_ext.corpora.ollo import layout
from icefall_ext.corpora.ollo.language import ALTERNATIVES, pooled_segments
from icefall_ext.corpora.ollo.layout import DIALECTS, LOGATOMES, STYLES, speaker_name
from icefall_ext.corpora.source import Source
from icefall_ext.data.file_tree import File, FileTree
from icefall_ext.data.phone_labels import read_labels, speech_span, spoken
from icefall_ext.data.tokens import Token, noting, odd_rates, probed
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Limits

NAME = re.compile(r"S(\d+)([MF])_L(\d+)_V(\d)_M(\d+)_N(\d)_CS(\d+)")
WORD_OR_SENTENCE = re.compile(r"S\d+[MF]_[A-KM-Z]\d+_.*")
SPEAKER_FOLDER = re.compile(r"S\d+([MF])(?:_([A-Z]+))?")
ARCHIVE_FOLDER = re.compile(r"OLLO[\d.]*_([A-Z]{2})")
LEAST_FOR_A_CHECK = 20  # tokens, below which the data cannot contradict an assumption


@dataclass(frozen=True)
class OlloOptions:
    """How the fields in OLLO's file names are interpreted."""

    styles: Annotated[
        tuple[str, ...], f"The styles of V1 to V6. Without it, {','.join(STYLES)} is tested."
    ] = ()
    dialects: Annotated[tuple[str, ...], "Other suffixes of speaker folders, as in BA=BV."] = ()
    microphone: Annotated[
        int, "The field M to take. 0 takes each token's lowest.", Limits(0, 99)
    ] = 0
    clean_only: Annotated[bool, "Leave out files whose check status is not CS0."] = False
    labels: Annotated[bool, "Read the .label files."] = True


class Name(NamedTuple):
    """The numbers in a file name such as S01F_L140_V2_M1_N1_CS0."""

    speaker: int
    logatome: int
    variability: int
    repetition: int
    microphone: int
    check_status: int


def read_ollo(source: Source, options: OlloOptions = OlloOptions()) -> list[Token]:
    """Return one token for each speaker, logatome, style and repetition."""
    styles, suffixes = _meanings(options)
    tree, problems = source.tree, source.problems
    files = _choose_files(tree, options, problems)
    labels = _label_files(tree) if options.labels else {}
    speakers = _describe_speakers(files, suffixes, problems)
    tokens: list[Token] = []
    matches: list[bool] = []  # whether each label of three phones has the right middle one
    for name, file in progress(files.items(), len(files), "checking"):
        if recording := probed(file.path, problems):
            gender, dialect = speakers[name.speaker]
            logatome, alternative = LOGATOMES[name.logatome], ALTERNATIVES[name.logatome]
            conditions = {
                **alternative.conditions(logatome.kind),
                "outer_phoneme": logatome.outer,
                "style": styles[name.variability - 1],
                "dialect": dialect,
                "repetition": str(name.repetition),
                "check_status": str(name.check_status),
            }
            utterance = Utterance(
                file.stem.upper(), recording, speaker_name(name.speaker), alternative.word
            )
            utterance.gender, utterance.conditions = gender, conditions
            tokens.append(Token("all", utterance))
            if label := labels.get(file.path.rpartition(".")[0]) or labels.get(utterance.id):
                with noting(problems):
                    segments = read_labels(Path(label))
                    phones = pooled_segments(segments, logatome)
                    tokens[-1].place(speech_span(segments), phones)
                    matches += [middle.phone == logatome.middle for middle in spoken(phones)[1:2]]
    problems += odd_rates(tokens)
    if len(matches) >= LEAST_FOR_A_CHECK and fmean(matches) < 0.5:
        problems.append(
            f"only {sum(matches)} of {len(matches)} label files have the middle phoneme that the "
            "logatome's number stands for. If the labels are at fault, give --labels false"
        )
    if not options.styles:
        problems += _check_styles(tokens)
    _compare_counts(source, tokens)
    return tokens


def _meanings(options: OlloOptions) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the styles in the order V1 to V6, and the dialect of each folder suffix."""
    if options.styles and sorted(options.styles) != sorted(STYLES):
        raise UserError(f"--styles: give each of {', '.join(STYLES)} once, in the order V1 to V6.")
    suffixes = {dialect: dialect for dialect in DIALECTS}
    for pair in options.dialects:
        suffix, _, dialect = pair.upper().partition("=")
        if dialect not in DIALECTS:
            raise UserError(
                f"--dialects: expected SUFFIX=DIALECT with one of {', '.join(DIALECTS)}, "
                f"found '{pair}'."
            )
        suffixes[suffix] = dialect
    return options.styles or STYLES, suffixes


def _choose_files(tree: FileTree, options: OlloOptions, problems: list[str]) -> dict[Name, File]:
    """Return one file for each speaker, logatome, style and repetition."""
    found: dict[Name, File] = {}
    for file in tree.files:
        stem = file.stem.upper()
        if not file.is_a(".wav", ".flac") or WORD_OR_SENTENCE.fullmatch(stem):
            continue
        if match := NAME.fullmatch(stem):
            name = Name(*map(int, match.group(1, 3, 4, 6, 5, 7)))
            if name.logatome in LOGATOMES and 1 <= name.variability <= len(STYLES):
                found.setdefault(name, file)
            else:
                problems.append(f"{file.path}: OLLO has L001 to L150, and V1 to V6")
        elif re.match(r"S\d", stem):
            problems.append(f"{file.path}: the name is not like S01F_L140_V2_M1_N1_CS0.wav")
    if not found:
        raise UserError(
            f"{tree.corpus} is not OLLO: it has no file like OLLO2.0_NO/S01F_NO/"
            f"S01F_L140_V2_M1_N1_CS0.wav. It holds:{tree.contents()}"
        )
    chosen: dict[tuple[int, ...], Name] = {}
    for name in sorted(found):
        if options.microphone in (0, name.microphone) and not (
            options.clean_only and name.check_status
        ):
            chosen.setdefault(name[:4], name)
    if not chosen:
        raise UserError(f"--microphone and --clean-only leave none of the {len(found)} files.")
    return {name: found[name] for name in chosen.values()}


def _label_files(tree: FileTree) -> dict[str, str]:
    """Return the label files by path without the suffix, and also by stem.

    The stems find labels that came in an archive of their own.
    """
    files = [file for file in tree.files if file.is_a(".label")]
    by_stem = {file.stem.upper(): file.path for file in reversed(files)}
    return by_stem | {file.path.rpartition(".")[0]: file.path for file in files}


def _describe_speakers(
    files: dict[Name, File], suffixes: dict[str, str], problems: list[str]
) -> dict[int, tuple[str, str]]:
    """Return each speaker's gender, as most of the file names have it, and dialect."""
    letters: dict[int, Counter[str]] = defaultdict(Counter)
    folders: dict[int, set[str]] = defaultdict(set)
    for name, file in files.items():
        letters[name.speaker][file.stem.partition("_")[0][-1].lower()] += 1
        folders[name.speaker].add(file.path.rpartition("/")[0])
    speakers = {}
    for speaker, places in folders.items():
        found = sorted({_dialect_suffix(place) for place in places})
        dialects = {suffixes.get(suffix, "") for suffix in found}
        if not all(found):
            problems.append(f"{min(places)}: no dialect. Name the speaker's folder like S01F_NO")
        elif not all(dialects):
            unknown = next(suffix for suffix in found if suffix not in suffixes)
            problems.append(
                f"{min(places)}: {unknown} is none of {', '.join(DIALECTS)}. "
                f"Say which it is, as in --dialects {unknown}=BV"
            )
        elif len(dialects) > 1:
            problems.append(f"{speaker_name(speaker)} has the dialects {' and '.join(found)}")
        speakers[speaker] = letters[speaker].most_common(1)[0][0], min(dialects)
    return speakers


def _dialect_suffix(folder: str) -> str:
    """Return the dialect's suffix on the speaker's folder, or else on the archive's."""
    for name in reversed(folder.upper().split("/")):
        if (own := SPEAKER_FOLDER.fullmatch(name)) and own[2]:
            return own[2]
        if archive := ARCHIVE_FOLDER.fullmatch(name):
            return archive[1]
    return ""


def _check_styles(tokens: list[Token]) -> list[str]:
    """Return a problem unless the fast style is the shortest and the slow style the longest."""
    timed = all(token.speech for token in tokens)
    lengths: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for token in tokens:
        start, end = token.speech if timed and token.speech else (0, token.utterance.seconds)
        lengths[token.utterance.speaker].append((token.utterance.conditions["style"], end - start))
    ratios: dict[str, list[float]] = defaultdict(list)
    for own in lengths.values():
        mean = fmean(length for _, length in own)
        if len({style for style, _ in own}) == len(STYLES):
            for style, length in own:
                ratios[style].append(length / mean)
    if any(len(ratios[style]) < LEAST_FOR_A_CHECK for style in STYLES):
        return []
    means = [fmean(ratios[style]) for style in STYLES]
    if means[0] == min(means) and means[1] == max(means):
        return []
    measured = ", ".join(f"V{number} {mean:.2f}" for number, mean in enumerate(means, 1))
    return [
        f"V1 (fast) should be the shortest and V2 (slow) the longest, but the relative durations "
        f"are {measured}. Give the styles of V1 to V6, as in --styles {','.join(STYLES)}"
    ]


def _compare_counts(source: Source, tokens: list[Token]) -> None:
    """Note whether the copy has the published counts.

    The speakers without dialect come in an archive of their own, and suffice for Set V.
    """
    dialects = Counter(token.utterance.conditions["dialect"] for token in tokens)
    plain = sum(layout.SET_V_COUNTS)
    published = dialects == {layout.NO_DIALECT: plain} or len(tokens) == layout.PUBLISHED_TOKENS
    source.published_counts, notes = published, source.notes
    if not (source.synthetic or published):
        counts = ", ".join(f"{count} {dialect}" for dialect, count in dialects.items())
        notes.append(
            f"This copy has {len(tokens)} logatomes ({counts}). OLLO has "
            f"{layout.PUBLISHED_TOKENS}, of which {plain} are without dialect."
        )
    if unused := sum(bool(token.speech and not token.phones) for token in tokens):
        notes.append(f"{unused} label files are not three phones, and give only the speech's span.")
