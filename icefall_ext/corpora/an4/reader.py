"""AN4: letters, digits and dates from 84 speakers (Carnegie Mellon University)."""

import re
import shutil
from pathlib import Path

from icefall_ext.data.facts import CorpusFacts, count_notes, shared_speaker_notes
from icefall_ext.data.loading import probe_all
from icefall_ext.data.task_files import write_dictionary
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import numbered_fields

PARTS = {"train": 948, "test": 130}  # utterances
SUFFIXES = (".wav", ".sph", ".flac")
LANGUAGE_MODELS = ("an4.lm", "an4.ug.lm")


def find_root(corpus: Path) -> Path:
    """The folder with etc/ and wav/, which may lie one below the one given."""
    for root in (corpus, *sorted(corpus.iterdir())):
        if (root / "etc/an4.dic").is_file():
            lists = [f"etc/an4_{p}.{kind}" for p in PARTS for kind in ("fileids", "transcription")]
            missing = [name for name in ("wav", *lists) if not (root / name).exists()]
            if not any((root / "etc" / name).exists() for name in LANGUAGE_MODELS):
                missing.append("etc/an4.lm")
            refuse(missing, f"{root} is an incomplete copy of AN4. Missing:")
            return root.resolve()
    raise UserError(f"{corpus} is not AN4: it has no etc/an4.dic.")


def prepare_an4(root: Path) -> tuple[dict[str, list[Utterance]], CorpusFacts]:
    problems: list[str] = []
    parts = {part: _read_part(root, part, problems) for part in PARTS}
    problems += probe_all([utterance for part in parts.values() for utterance in part])
    refuse(problems, f"{root} is damaged or incomplete:")
    notes = shared_speaker_notes(*({u.speaker for u in part} for part in parts.values()))
    counts = {part: len(utterances) for part, utterances in parts.items()}
    notes += count_notes(counts, PARTS, "utterances")
    return parts, CorpusFacts("an4", published_counts=counts == PARTS, notes=notes)


def _read_part(root: Path, part: str, problems: list[str]) -> list[Utterance]:
    texts = {
        fields[-1].strip("()"): " ".join(
            word for word in fields[:-1] if word not in ("<s>", "</s>")
        )
        for _, fields in numbered_fields(root / f"etc/an4_{part}.transcription")
    }
    utterances = {}
    for where, fields in numbered_fields(root / f"etc/an4_{part}.fileids"):
        stem = root / "wav" / fields[0]
        speaker = stem.parent.name
        audio = [path for suffix in SUFFIXES if (path := stem.with_suffix(suffix)).exists()]
        if not audio:
            problems.append(f"{where}: there is no {stem}{SUFFIXES[0]}")
        elif stem.name not in texts:
            problems.append(f"{where}: {stem.name} has no transcription")
        else:
            name = f"{speaker}-{stem.name}"
            recording = Recording(name, "file", str(audio[0]))
            utterances[name] = Utterance(
                name, recording, speaker, texts[stem.name], gender=speaker[0]
            )
    return [utterances[name] for name in sorted(utterances)]


def write_language(root: Path, directory: Path) -> None:
    """``dict/`` for prepare_lang, and the flat unigram model as ``lm.arpa``."""
    entries = [
        (re.sub(r"\(\d+\)$", "", word), phones)
        for _, (word, *phones) in numbered_fields(root / "etc/an4.dic")
    ]
    write_dictionary(directory / "dict", [("<UNK>", ["SIL"]), *entries], ["SIL"], ["SIL"])
    model = next(path for name in LANGUAGE_MODELS if (path := root / "etc" / name).exists())
    shutil.copyfile(model, directory / "lm.arpa")
