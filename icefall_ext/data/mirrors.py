"""Find each recording's counterpart in a folder that mirrors the corpus, such as enhanced audio."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from icefall_ext.data.byte_order import byte_orders
from icefall_ext.data.file_tree import FileTree
from icefall_ext.data.loading import LENGTH_TOLERANCE, attempt_each, probe
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import to_nfc
from icefall_ext.pipeline.fingerprints import is_audio

HEADERLESS = (".08", ".raw", ".pcm")


def _names(path: str) -> list[str]:
    """Return a path as it is compared: with and without its extension, in lower case."""
    folder, slash, name = to_nfc(path).lower().rpartition("/")
    return [folder + slash + one for one in dict.fromkeys([name, name.rsplit(".", 1)[0]])]


def counterparts(
    folder: Path, utterances: Sequence[Utterance], is_likely: Callable[[str], bool]
) -> dict[str, str]:
    """Return the file in ``folder`` for each audio file of the utterances.

    Its path within the folder is the end of the audio's path, but for letter case and extension.
    ``is_likely`` chooses among files that differ only in their extension.
    """
    if other := next((u for u in utterances if u.audio.kind != "file"), None):
        raise UserError(
            f"{folder} cannot mirror {other.id}, whose audio is a {other.audio.kind} and no file. "
            "Give a function or a program, or first write the audio with steps/export_wavs.sh."
        )
    files = defaultdict(list)
    for file in FileTree(folder).files:
        files[_names(file.name)[-1]].append(file.path)
    owners: dict[str, str] = {}
    problems = []
    for source in dict.fromkeys(u.audio.source for u in utterances):
        names = [name.split("/") for name in _names(str(Path(source).absolute()))]
        ends = ("/".join(name[start:]) for start in range(len(names[0])) for name in names)
        paths = next((files[end] for end in ends if end in files), [])
        paths = list(filter(is_likely, paths)) or paths
        if len(paths) != 1:
            problems.append(f"{source} has {' and '.join(paths) or 'no counterpart'}")
        elif owners.setdefault(paths[0], source) != source:
            problems.append(f"{source} and {owners[paths[0]]} would share {paths[0]}")
    refuse(
        problems,
        f"{folder} must hold one file for each audio file, of the training sets too, under the "
        f"same name and in the same folders. For {len(problems)} it does not:",
    )
    return {source: path for path, source in owners.items()}


def with_audio_from(folder: Path, utterances: Sequence[Utterance]) -> list[Utterance]:
    """Return probed utterances with the counterparts of their recordings, and all else the same."""
    paths = counterparts(folder, utterances, is_audio)
    copies, problems = attempt_each(lambda u: _with_file(u, paths[u.audio.source]), utterances)
    refuse(problems, f"{len(problems)} files in {folder} cannot replace their originals:")
    return copies


def _with_file(utterance: Utterance, path: str) -> Utterance:
    old, new = utterance.audio, _recording(utterance.audio, path)
    if new.rate != old.rate:
        raise UserError(f"{path} is at {new.rate} Hz, and not at {old.rate} Hz. Keep the rate")
    if abs(new.num_samples - old.num_samples) > LENGTH_TOLERANCE * old.rate or not new.num_samples:
        raise UserError(
            f"{path} has {new.num_samples} samples, and its original {old.num_samples}. "
            f"They must agree within {LENGTH_TOLERANCE} s"
        )
    duration = utterance.duration
    if duration is not None:
        duration = min(duration, new.num_samples / new.rate - utterance.start)
    channel = utterance.channel if new.num_channels > 1 else None
    return replace(utterance, recording=new, duration=duration, channel=channel)


def _recording(original: Recording, path: str) -> Recording:
    """Describe a file. One without a header has the original's rate, and its own byte order."""
    content = Path(path).read_bytes() if path.lower().endswith(HEADERLESS) else None
    if content is None or content.startswith((b"RIFF", b"NIST", b"fLaC")):
        probe(recording := Recording(original.id, "file", path))
        return recording
    count = len(content) // 2
    if not (orders := byte_orders([content[: 2 * count] or bytes(2)])):
        raise UserError(f"{path} is not 16-bit audio in either byte order")
    return Recording(original.id, "file", path, original.rate, count, byte_order=orders[0])
