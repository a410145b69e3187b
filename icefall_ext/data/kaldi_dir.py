"""Read and write Kaldi's wav.scp, segments, text, utt2spk, spk2gender and utt2CONDITION."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_lines, parse_number, to_nfc, write_lines

NOT_CONDITIONS = {"utt2spk", "utt2dur", "utt2num_frames", "utt2uniq"}
DESCRIBED_COMMANDS = "wav.jsonl.gz"  # what each command that we derived for wav.scp stands for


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


def read_kaldi_dir(directory: Path) -> tuple[list[Utterance], list[str], list[str]]:
    """Return the complete utterances sorted by id, the faults, and the incomplete utterances.

    The last two are lists of messages. An utterance is incomplete if one of the files lacks it.
    """
    from icefall_ext.data.wav_scp import as_recordings

    faults: list[str] = []
    names = [n for n in ("wav.scp", "segments", "text", "utt2spk") if (directory / n).exists()]
    tables = {name: read_table(directory / name, faults) for name in names}
    genders = read_table(directory / "spk2gender", faults)
    conditions = {path.name[4:]: read_table(path, faults) for path in condition_files(directory)}
    recordings = as_recordings(tables.get("wav.scp", {}), directory / DESCRIBED_COMMANDS)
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
            recording=recordings.get(name),
            speaker=speaker,
            text=" ".join(to_nfc(tables["text"][name]).split()) if "text" in tables else None,
            gender=genders.get(speaker),
            conditions={key: table[name] for key, table in conditions.items() if name in table},
        )
        if "segments" in tables:
            try:
                source = _place(utterance, tables["segments"][name], directory / "segments")
            except UserError as error:
                faults.append(str(error))
                continue
            utterance.recording = recordings.get(source)
            if "wav.scp" in names and source not in recordings:
                incomplete.append(f"{name}: its recording {source} is not in wav.scp")
                continue
        utterances.append(utterance)
    return utterances, faults, incomplete


def _place(utterance: Utterance, segment: str, path: Path) -> str:
    """Set an utterance's times from its line in segments, and return its recording's id."""
    where, fields = f"{path}: {utterance.id}", segment.split()
    if len(fields) not in (3, 4):
        raise UserError(f"{where}: expected a recording, a start and an end, found '{segment}'")
    start, end = parse_number(fields[1], where), parse_number(fields[2], where)
    if start < 0 or (end <= start and end != -1):
        raise UserError(f"{where}: the segment from {fields[1]} to {fields[2]} s is empty")
    utterance.start, utterance.duration = start, None if end == -1 else round(end - start, 8)
    if len(fields) == 4:
        utterance.channel = int(parse_number(fields[3], where))
    return fields[0]


def write_kaldi_dir(directory: Path, utterances: Sequence[Utterance]) -> None:
    from icefall_ext.data.wav_scp import as_entries

    tables: dict[str, dict[str, object]] = defaultdict(dict)
    spoken: dict[str, list[str]] = defaultdict(list)
    recordings = {}
    segmented = not all(_is_whole_recording(u) for u in utterances if u.recording)
    for utterance in utterances:
        name, recording = utterance.id, utterance.recording
        tables["utt2spk"][name] = utterance.speaker
        spoken[utterance.speaker].append(name)
        if utterance.text is not None:
            tables["text"][name] = " ".join(utterance.words)
        if utterance.gender:
            tables["spk2gender"][utterance.speaker] = utterance.gender[0].lower()
        for key, value in utterance.conditions.items():
            if key.isidentifier() and f"utt2{key}" not in NOT_CONDITIONS:
                tables[f"utt2{key}"][name] = " ".join(value.split())
        if recording is not None:
            recordings[recording.id if segmented else name] = recording
            if segmented:
                tables["segments"][name] = _segment(utterance)
    if recordings:
        tables["wav.scp"] = as_entries(recordings, directory / DESCRIBED_COMMANDS)
    tables["spk2utt"] = {speaker: " ".join(sorted(names)) for speaker, names in spoken.items()}
    for file, table in tables.items():
        write_table(directory / file, table)


def _chosen_channel(utterance: Utterance) -> int | None:
    """Return the utterance's channel, unless its recording is known to have only one."""
    is_mono = utterance.audio.rate and utterance.audio.num_channels == 1
    return None if is_mono else utterance.channel


def _is_whole_recording(utterance: Utterance) -> bool:
    recording, duration = utterance.audio, utterance.duration
    to_end = duration is None or 0 < recording.num_samples == round(duration * recording.rate)
    return to_end and utterance.start == 0 and _chosen_channel(utterance) is None


def _segment(utterance: Utterance) -> str:
    end = -1 if utterance.duration is None else round(utterance.start + utterance.duration, 8)
    line, channel = f"{utterance.audio.id} {utterance.start} {end}", _chosen_channel(utterance)
    return line if channel is None else f"{line} {channel}"
