"""These utilities copy, convert, subset, combine, validate and fix data directories."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.commands.inputs import require_apart
from icefall_ext.data import kaldi_dir, selection
from icefall_ext.data.data_dir import description_files, is_lhotse, read_data_dir, write_data_dir
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.index import DESCRIPTION, INDEX, FeatureKind
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing, refuse
from icefall_ext.pipeline.files import numbered_lines
from icefall_ext.pipeline.options import Limits, Seed, convert
from icefall_ext.pipeline.step import Step, invocation

Format = Annotated[Literal["kaldi", "lhotse"], "The format to write is kaldi or lhotse."]


def _files(data: Path) -> list[Path]:
    names = (*selection.PER_UTTERANCE, DESCRIPTION, kaldi_dir.FRAME_SHIFT)
    return [*description_files(data), *(data / name for name in names)]


def _derived_step(
    sources: Sequence[Path], dest: Path, options: object, *lists: Path | None
) -> Step:
    require_apart(dest, *sources)
    inputs = [*(path for source in sources for path in _files(source)), *filter(None, lists)]
    return Step("data", dest, inputs, options, yields_to="features")


def _write(
    sources: Sequence[Path], utterances: Sequence[Utterance], lhotse: bool, out: Path
) -> None:
    if not utterances:
        raise UserError("no utterance would be left.")
    if lhotse:
        from icefall_ext.data.loading import probe_all

        refuse(probe_all(utterances), "a manifest needs the audio, and this is unusable:")
    write_data_dir(out, sorted(utterances, key=lambda u: u.id), lhotse)
    selection.carry_features(sources, utterances, out)


def copy_data_dir(
    data: Path,
    dest: Path,
    *,
    utt_prefix: Annotated[str, "Put this before each utterance's id."] = "",
    utt_suffix: Annotated[str, "Put this after each utterance's id."] = "",
    spk_prefix: Annotated[str, "Put this before each speaker's id."] = "",
    spk_suffix: Annotated[str, "Put this after each speaker's id."] = "",
) -> None:
    """Copy a data directory. Its features, if any, are shared and not copied."""
    affixes = [utt_prefix, utt_suffix, spk_prefix, spk_suffix]
    if any(map(str.isspace, "".join(affixes))):
        raise UserError("a prefix or a suffix cannot hold a space, as an id cannot.")
    step = _derived_step([data], dest, affixes if any(affixes) else "copy")
    if not step.is_due():
        return
    with step.running() as out:
        if not any(affixes):
            for path in [*_files(data), data / "spk2utt", data / kaldi_dir.DESCRIBED_COMMANDS]:
                if path.exists():
                    shutil.copyfile(path, out / path.name)
            return
        utterances = read_data_dir(data)
        selection.carry_features([data], utterances, out)
        for path in filter(Path.exists, (out / name for name in selection.PER_UTTERANCE)):
            lines = kaldi_dir.read_table(path, []).items()
            kaldi_dir.write_table(path, {utt_prefix + n + utt_suffix: line for n, line in lines})
        renamed = [
            replace(
                u, id=utt_prefix + u.id + utt_suffix, speaker=spk_prefix + u.speaker + spk_suffix
            )
            for u in utterances
        ]
        write_data_dir(out, sorted(renamed, key=lambda u: u.id), is_lhotse(data))


def utt2spk_to_spk2utt(utt2spk: Path | None = None) -> None:
    """Print each speaker with their utterances, from a file or from standard input."""
    spoken: dict[str, list[str]] = {}
    path = utt2spk or Path("/dev/stdin")
    for number, line in numbered_lines(path):
        if len(fields := line.split()) != 2:
            raise UserError(f"{path}:{number}: expected an utterance and its speaker.")
        spoken.setdefault(fields[1], []).append(fields[0])
    sys.stdout.writelines(f"{speaker} {' '.join(names)}\n" for speaker, names in spoken.items())


def export_data_dir(data: Path, dest: Path, *, format: Format = "kaldi") -> None:
    """Write a data directory as Kaldi's files or as a lhotse manifest, with its features."""
    step = _derived_step([data], dest, format)
    if step.is_due():
        with step.running() as out:
            utterances = read_data_dir(data)
            _write([data], utterances, format == "lhotse", out)
            speakers = [u.speaker for u in sorted(utterances, key=lambda u: u.id)]
            if format == "kaldi" and speakers != sorted(speakers):
                console.warn("these ids do not begin with their speakers, as Kaldi requires.")


def subset_data_dir(
    data: Path,
    *count_and_dest: str,
    speakers: Annotated[bool, "Take whole speakers at random, until there are enough."] = False,
    per_spk: Annotated[bool, "Take <count> utterances of each speaker."] = False,
    first: Annotated[bool, "Take the first <count> utterances."] = False,
    last: Annotated[bool, "Take the last <count> utterances."] = False,
    shortest: Annotated[bool, "Take the shortest <count> utterances."] = False,
    utt_list: Annotated[Path | None, "Keep the utterances that this file lists."] = None,
    spk_list: Annotated[Path | None, "Keep the speakers that this file lists."] = None,
    like: Annotated[Path | None, "Keep this data directory's utterances, or their copies."] = None,
    where: Annotated[tuple[str, ...], "Keep these conditions, as in snr=5,snr=10,noise=car."] = (),
    seed: Seed = 0,
) -> None:
    """Write part of a data directory. The arguments are <data> [<count>] <dest>.

    By default, the <count> utterances are spread evenly over the data, its SNRs and its noises. In
    a closed set, each response comes equally often.
    """
    ways = [speakers, per_spk, first, last, shortest]
    filtered = bool(utt_list or spk_list or like or where)
    *numbers, dest = count_and_dest or [""]
    needs_count = any(ways) or not filtered
    if not dest or len(numbers) > 1 or (needs_count and not numbers) or sum(ways) > 1:
        raise UserError("give <data> <count> <dest> and one way to choose, or a list or --where.")
    counts = [convert(n, Annotated[int, "", Limits(1, 2**31)], "<count>") for n in numbers]
    lists = [utt_list, spk_list, *(description_files(like) if like else [])]
    step = _derived_step([data], Path(dest), [counts, ways, where, seed, bool(utt_list)], *lists)
    if not step.is_due():
        return
    with step.running() as out:
        chosen = selection.matching(read_data_dir(data), where)
        chosen = selection.listed(chosen, utt_list, lambda u: u.id) if utt_list else chosen
        chosen = selection.listed(chosen, spk_list, lambda u: u.speaker) if spk_list else chosen
        chosen = selection.copies_of(read_data_dir(like), chosen) if like else chosen
        for count in counts:
            if count > len(chosen) and not per_spk:
                raise UserError(f"{count} utterances were asked for, and there are {len(chosen)}.")
            if shortest:
                chosen = _by_duration(chosen)
            if speakers:
                chosen = selection.whole_speakers(chosen, count, seed)
            elif per_spk:
                chosen = selection.spread(selection.by_speaker(chosen), count)
            elif first or last or shortest:
                chosen = chosen[-count:] if last else chosen[:count]
            else:
                chosen = selection.spread([chosen], count)
        _write([data], chosen, is_lhotse(data), out)


def _by_duration(utterances: list[Utterance]) -> list[Utterance]:
    from icefall_ext.data.loading import probe_all

    refuse(probe_all([u for u in utterances if u.duration is None]), "this audio is unusable:")
    return sorted(utterances, key=lambda utterance: utterance.seconds)


def combine_data(
    dest: Path,
    *sources: Path,
    union: Annotated[bool, "Allow an utterance in several sources, and take it once."] = False,
) -> None:
    """Join data directories. The result has features if they all have the same kind."""
    step = _derived_step(sources, dest, ["combine", union])
    if step.is_due():
        with step.running() as out:
            featured = [source for source in sources if (source / INDEX).exists()]
            if len(featured) == len(sources):
                kinds = {source: FeatureKind.read(source) for source in sources}
                for first, second in combinations(kinds, 2):
                    kinds[first].require_same(kinds[second], first, second)
            elif featured:
                console.warn(f"only some of the directories have features, so {dest} gets none.")
            utterances = selection.combined([read_data_dir(source) for source in sources], union)
            _write(sources, utterances, any(map(is_lhotse, sources)), out)


def validate_data_dir(
    data: Path,
    *,
    no_text: Annotated[bool, "Allow utterances without a transcript."] = False,
    no_wav: Annotated[bool, "Do not check the audio."] = False,
    no_feats: Annotated[bool, "Do not check the features."] = False,
) -> None:
    """Report every problem of a data directory, its audio and, if it has any, its features."""
    from icefall_ext.data.loading import probe_all
    from icefall_ext.features.store import FeatureStore

    if is_lhotse(data):
        utterances, problems = read_data_dir(data), []
    else:
        utterances, faults, incomplete = kaldi_dir.read_kaldi_dir(data)
        problems = faults + incomplete
        if not utterances:
            problems.append("there are no utterances")
    problems += [f"{u.id} has no transcript" for u in utterances if u.text is None and not no_text]
    problems += [] if no_wav else probe_all(utterances, check=True)
    if (data / INDEX).exists() and utterances and not no_feats:
        try:
            FeatureStore(data, [utterance.id for utterance in utterances], utterances).check()
        except UserError as error:
            problems.append(str(error))
    refuse(problems, f"{data} has {len(problems)} problems:")
    speakers = {utterance.speaker for utterance in utterances}
    console.say(f"  {data} is valid: {len(utterances)} utterances of {len(speakers)} speakers")


def fix_data_dir(data: Path) -> None:
    """Sort Kaldi's files, and drop utterances that one of them lacks. Originals go to .backup/."""
    if is_lhotse(data) or invocation.only_checks:
        read_data_dir(data)
        return
    utterances, faults, dropped = kaldi_dir.read_kaldi_dir(data)
    refuse(faults, f"{data} has problems that only you can mend:")
    if (data / INDEX).exists():
        indexed = kaldi_dir.read_table(data / INDEX, [])
        dropped += [f"{u.id} is not in {data / INDEX}" for u in utterances if u.id not in indexed]
        utterances = [utterance for utterance in utterances if utterance.id in indexed]
    with Step("fix", data).running() as out:
        _write([data], utterances, False, out)
        kaldi_dir.fix_other_tables(data, utterances, out)
        counts = f"kept {len(utterances)} utterances, dropped {len(dropped)}"
        console.say(f"  {counts}{listing(dropped)}")
