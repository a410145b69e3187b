"""A data directory holds a lhotse cut manifest or Kaldi's files, and perhaps features."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from icefall_ext.data import kaldi_dir
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError, refuse

CUTS = "cuts.jsonl.gz"
KALDI_FILES = ("wav.scp", "segments", "text", "utt2spk", "spk2gender")


def is_lhotse(directory: Path) -> bool:
    """Tell whether a data directory holds a lhotse manifest, and not Kaldi's files."""
    has_cuts = (directory / CUTS).exists()
    kaldi = [name for name in ("wav.scp", "text", "utt2spk") if (directory / name).exists()]
    if has_cuts and kaldi:
        raise UserError(f"{directory} has both {CUTS} and {kaldi[0]}. Keep one description.")
    if not (has_cuts or kaldi):
        raise UserError(f"{directory} is not a data directory: it has no {CUTS} and no wav.scp.")
    return has_cuts


def audio_files(directory: Path) -> list[Path]:
    """Return the files of a data directory that say where its audio is."""
    names = [CUTS] if is_lhotse(directory) else ["wav.scp", "segments"]
    return [directory / name for name in names]


def description_files(directory: Path) -> list[Path]:
    """Return the files that describe a data directory's utterances, without its features."""
    if is_lhotse(directory):
        return [directory / CUTS]
    return [*(directory / name for name in KALDI_FILES), *kaldi_dir.condition_files(directory)]


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def read_data_dir(directory: Path, need_text: bool = False) -> list[Utterance]:
    """Return a data directory's utterances. With ``need_text``, each must have a transcript."""
    if is_lhotse(directory):
        from icefall_ext.data.cuts import read_cuts

        utterances = read_cuts(directory / CUTS)
        refuse(repeated(u.id for u in utterances), f"{directory} repeats these ids:")
    else:
        utterances, faults, incomplete = kaldi_dir.read_kaldi_dir(directory)
        remedy = " (utils/fix_data_dir.sh drops incomplete utterances)" if incomplete else ""
        refuse(faults + incomplete, f"{directory} has problems{remedy}:")
    if not utterances:
        raise UserError(f"{directory} has no utterances.")
    if need_text:
        untranscribed = [utterance.id for utterance in utterances if utterance.text is None]
        refuse(untranscribed, f"{directory} has no transcript for:")
    return utterances


def write_data_dir(directory: Path, utterances: Sequence[Utterance], lhotse: bool = True) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    if lhotse:
        from icefall_ext.data.cuts import as_cut
        from icefall_ext.data.manifests import write_manifest

        write_manifest(directory / CUTS, map(as_cut, utterances))
    else:
        kaldi_dir.write_kaldi_dir(directory, utterances)


def groups_of(
    utterances: Sequence[Utterance], fields: Sequence[str]
) -> tuple[list[int], list[str]]:
    """Group utterances by some fields. Return each one's group number, and the groups' names."""
    columns = [[utterance.field(name) for utterance in utterances] for name in fields]
    for name, column in zip(fields, columns, strict=True):
        if None in column:
            raise UserError(f"utterance {utterances[column.index(None)].id} has no '{name}'.")
    numbers: dict[tuple[str, ...], int] = {}
    groups = [numbers.setdefault(key, len(numbers)) for key in zip(*columns, strict=True)]
    return groups, ["-".join(key) for key in numbers]
