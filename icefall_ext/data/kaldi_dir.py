"""Read and write Kaldi's wav.scp, segments, text, utt2spk, spk2gender and utt2CONDITION."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import (
    numbered_lines,
    parse_count,
    parse_number,
    to_nfc,
    write_lines,
)

NOT_CONDITIONS = {"utt2spk", "utt2dur", "utt2num_frames", "utt2uniq"}
DESCRIBED_COMMANDS = "wav.jsonl.gz"  # what each command that we derived for wav.scp stands for
FRAME_SHIFT = "frame_shift"
# Kaldi's validator checks these tables too. They are listed by the kind of their keys.
OTHER_TABLES = {
    "utterance": ("utt2dur", "utt2uniq", "vad.scp"),
    "speaker": ("cmvn.scp", "spk2warp", "spk2gender"),
    "recording": ("reco2dur", "reco2file_and_channel"),
}
_GENDERS = {"f": r"f|w|female.*|feminine|woman|girl", "m": r"m|male.*|masculine|man|boy"}


def condition_files(directory: Path) -> list[Path]:
    found = sorted(directory.glob("utt2*"))
    return [path for path in found if path.name not in NOT_CONDITIONS and path.name.isidentifier()]


def read_table(path: Path, problems: list[str]) -> dict[str, str]:
    """Map each line's first field to the rest of the line, and add conflicts to ``problems``.

    An absent file counts as empty, and a line may be repeated exactly.
    """
    table: dict[str, str] = {}
    for number, line in numbered_lines(path) if path.exists() else ():
        key, *rest = line.split(None, 1)
        value = "".join(rest)
        if table.setdefault(key, value) != value:
            problems.append(f"{path}:{number}: '{key}' has an earlier, different line")
    return table


def write_table(path: Path, table: Mapping[str, object]) -> None:
    write_lines(path, (f"{key} {table[key]}".rstrip() for key in sorted(table)))


def read_frame_shift(directory: Path) -> float:
    """Return the seconds between the frames of Kaldi's features, which are 0.01 unless stated."""
    if not (path := directory / FRAME_SHIFT).exists():
        return 0.01
    seconds = parse_number(" ".join(line for _, line in numbered_lines(path)), str(path))
    if not 0 < seconds < 1:
        raise UserError(f"{path}: expected seconds, such as 0.01, found {seconds:g}.")
    return seconds


def read_kaldi_dir(directory: Path) -> tuple[list[Utterance], list[str], list[str]]:
    """Return the complete utterances sorted by id, the faults, and the incomplete utterances.

    The last two are lists of messages. An utterance is incomplete if one of the files lacks it.
    """
    from icefall_ext.data.wav_scp import read_entries

    faults: list[str] = []
    names = [n for n in ("wav.scp", "segments", "text", "utt2spk") if (directory / n).exists()]
    tables = {name: read_table(directory / name, faults) for name in names}
    genders = read_table(directory / "spk2gender", faults)
    conditions = {path.name[4:]: read_table(path, faults) for path in condition_files(directory)}
    own_genders = conditions.pop("gender", {})
    audio = read_entries(tables.get("wav.scp", {}), directory / DESCRIBED_COMMANDS)
    if "segments" in tables:
        tables.pop("wav.scp", None)
    utterances, incomplete = [], []
    for name in sorted(set().union(*tables.values())):
        if lacking := [file for file, table in tables.items() if name not in table]:
            incomplete.append(f"{name} is not in {directory / lacking[0]}")
            continue
        speaker = tables["utt2spk"][name] if "utt2spk" in tables else name
        if len(speaker.split()) != 1:
            faults.append(f"{directory / 'utt2spk'}: '{name}' needs one speaker, not '{speaker}'")
        utterance = Utterance(
            id=name,
            recording=None,
            speaker=speaker,
            text=" ".join(to_nfc(tables["text"][name]).split()) if "text" in tables else None,
            gender=own_genders.get(name) or genders.get(speaker),
            conditions={key: table[name] for key, table in conditions.items() if name in table},
        )
        source = name
        if "segments" in tables:
            try:
                source = _place(utterance, tables["segments"][name], directory / "segments")
            except UserError as error:
                faults.append(str(error))
                continue
            if "wav.scp" in names and source not in audio:
                incomplete.append(f"{name}: its recording {source} is not in wav.scp")
                continue
        if source in audio:
            utterance.recording, channel = audio[source]
            utterance.channel = utterance.channel if channel is None else channel
        utterances.append(utterance)
    return utterances, faults, incomplete


def _place(utterance: Utterance, segment: str, path: Path) -> str:
    """Set an utterance's times from its line in segments, and return its recording's id."""
    where, fields = f"{path}: {utterance.id}", segment.split()
    if len(fields) not in (3, 4):
        raise UserError(f"{where}: expected a recording, a start and an end, found '{segment}'")
    start, end = parse_number(fields[1], where), parse_number(fields[2], where)
    if not 0 <= start < 1e9 or end > 1e9 or (end <= start and end != -1):
        raise UserError(f"{where}: the segment from {fields[1]} to {fields[2]} s is empty")
    utterance.start, utterance.duration = start, None if end == -1 else round(end - start, 8)
    if len(fields) == 4:
        utterance.channel = parse_count(fields[3], where, 0, 1023)
    return fields[0]


def write_kaldi_dir(
    directory: Path, utterances: Sequence[Utterance], segmented: bool = False
) -> None:
    """Write Kaldi's files, with segments if they are needed or ``segmented`` asks for them."""
    from icefall_ext.data.wav_scp import Audio, as_entries, entry_id

    tables: dict[str, dict[str, object]] = defaultdict(dict)
    spoken: dict[str, list[str]] = defaultdict(list)
    audio = {}
    segmented = segmented or not all(_is_whole_recording(u) for u in utterances if u.recording)
    for utterance in utterances:
        name, recording = utterance.id, utterance.recording
        tables["utt2spk"][name] = utterance.speaker
        spoken[utterance.speaker].append(name)
        if utterance.text is not None:
            tables["text"][name] = " ".join(utterance.words)
        for key, value in utterance.conditions.items():
            if key.isidentifier() and f"utt2{key}" not in NOT_CONDITIONS:
                tables[f"utt2{key}"][name] = " ".join(value.split())
        if recording is not None and segmented:
            end, channel = _end(utterance), _chosen_channel(utterance)
            audio[source := entry_id(recording.id, channel)] = Audio(recording, channel)
            tables["segments"][name] = f"{source} {utterance.start} {end}"
        elif recording is not None:
            audio[name] = Audio(recording)
    if audio:
        tables["wav.scp"] = as_entries(audio, directory / DESCRIBED_COMMANDS)
    tables |= _gender_tables(utterances)
    tables["spk2utt"] = {speaker: " ".join(sorted(names)) for speaker, names in spoken.items()}
    for file, table in tables.items():
        write_table(directory / file, table)


def _gender_tables(utterances: Sequence[Utterance]) -> dict[str, dict[str, object]]:
    """Return spk2gender if every speaker is f or m, as Kaldi requires, and else utt2gender."""
    given = {u.id: " ".join(u.gender.split()) for u in utterances if u.gender}
    letters = {
        gender: letter
        for gender in set(given.values())
        for letter, names in _GENDERS.items()
        if re.fullmatch(names, gender.lower())
    }
    pairs = {(u.speaker, letters.get(given.get(u.id, ""))) for u in utterances}
    if len(pairs) == len(dict(pairs)) and all(letter for _, letter in pairs):
        return {"spk2gender": dict(pairs)}
    return {"utt2gender": dict(given)} if given else {}


def fix_other_tables(data: Path, utterances: Sequence[Utterance], out: Path) -> None:
    """Write the tables of ``data`` that ``out`` lacks, for just these utterances.

    Otherwise they would stay behind unfiltered, when the files of ``out`` replace the others.
    """
    from icefall_ext.data.wav_scp import entry_id

    if (data / "segments").exists() and not (out / "segments").exists():
        write_kaldi_dir(out, utterances, segmented=True)
    recorded = [(u.audio.id, _chosen_channel(u)) for u in utterances if u.recording]
    former_keys = {
        "utterance": {u.id: u.id for u in utterances},
        "speaker": {u.speaker: u.speaker for u in utterances},
        "recording": {entry_id(name, channel): name for name, channel in recorded},
    }
    for index, names in OTHER_TABLES.items():
        for name in names:
            if (data / name).exists() and not (out / name).exists() and former_keys[index]:
                old, keys = read_table(data / name, []), former_keys[index].items()
                found = {key: old.get(key) or old.get(former) for key, former in keys}
                write_table(out / name, {key: value for key, value in found.items() if value})


def _chosen_channel(utterance: Utterance) -> int | None:
    """Return the utterance's channel, unless its recording is known to have only one."""
    is_mono = utterance.audio.rate and utterance.audio.num_channels == 1
    return None if is_mono else utterance.channel


def _is_whole_recording(utterance: Utterance) -> bool:
    recording, duration = utterance.audio, utterance.duration
    to_end = duration is None or 0 < recording.num_samples == round(duration * recording.rate)
    return to_end and utterance.start == 0 and _chosen_channel(utterance) is None


def _end(utterance: Utterance) -> float:
    """Return an utterance's end in seconds. Only unreadable audio gets Kaldi's -1."""
    if utterance.duration is None:
        from icefall_ext.data.loading import probe

        with suppress(UserError):
            probe(utterance.audio)
        if not utterance.audio.rate or utterance.seconds <= 0:
            return -1
    return round(utterance.start + utterance.seconds, 8)
