"""Our readers as recipes in lhotse's manner, for icefall and other users of its manifests.

Each returns ``{part: {"recordings": RecordingSet, "supervisions": SupervisionSet}}``. With an
``output_dir`` it also writes CORPUS_recordings_PART.jsonl.gz and CORPUS_supervisions_PART.jsonl.gz
there, and unpacks zip files into its ``unpacked``. Conditions are the supervisions' custom fields.
"""

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from icefall_ext.corpora.definition import built_in
from icefall_ext.corpora.ollo.reader import OlloOptions
from icefall_ext.corpora.source import Source
from icefall_ext.data.cuts import as_cut
from icefall_ext.data.file_tree import FileTree
from icefall_ext.data.lhotse_audio import require_lhotse
from icefall_ext.data.tokens import Token, utterances_by_part
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing, refuse

Manifests = dict[str, dict[str, Any]]


def prepare_aurora2(corpus_dir: str | Path, output_dir: str | Path | None = None) -> Manifests:
    """Return the manifests of AURORA 2's ``train_clean``, ``train_multi`` and ``test``.

    The custom field ``test`` names each of the test set's folders.
    """
    return _prepare("aurora2", "English", corpus_dir, output_dir)


def prepare_ollo(
    corpus_dir: str | Path, output_dir: str | Path | None = None, **options: Any
) -> Manifests:
    """Return the manifests of OLLO, as the one part ``all``.

    ``options`` are those of ``icefall-ext check-ollo``, such as ``clean_only=True``.
    """
    return _prepare("ollo", "German", corpus_dir, output_dir, options=OlloOptions(**options))


def prepare_consonant_challenge(
    corpus_dir: str | Path, output_dir: str | Path | None = None, channels: int = 1
) -> Manifests:
    """Return the manifests of the Consonant Challenge's ``train``, ``dev`` and ``test``.

    With ``channels=2``, the files that have noise and speech apart are taken.
    """
    options = {"channels": channels, "table": None}
    return _prepare("consonant_challenge", "English", corpus_dir, output_dir, **options)


def _prepare(
    name: str, language: str, corpus_dir: str | Path, output_dir: str | Path | None, **options: Any
) -> Manifests:
    require_lhotse()
    from lhotse import RecordingSet, SupervisionSet

    tokens = _read(name, Path(corpus_dir), output_dir, options)
    phones = {token.utterance.id: token.phones for token in tokens}
    manifests: Manifests = defaultdict(dict)
    for part, utterances in utterances_by_part(tokens).items():
        recordings, supervisions = [], []
        for utterance in utterances:
            utterance.audio.id = utterance.id
            cut = as_cut(utterance)
            labels = [[p.phone, p.start, p.end - p.start] for p in phones[utterance.id]]
            own = {"start": cut["start"], "language": language, "custom": utterance.conditions}
            own |= {"alignment": {"phone": labels}} if labels else {}
            recordings.append(cut["recording"])
            supervisions.append(cut["supervisions"][0] | own)
        manifests[part]["recordings"] = RecordingSet.from_dicts(recordings)
        manifests[part]["supervisions"] = SupervisionSet.from_dicts(supervisions)
        for kind, manifest in manifests[part].items() if output_dir else ():
            manifest.to_file(Path(str(output_dir), f"{name}_{kind}_{part}.jsonl.gz"))
    return dict(manifests)


def _read(
    name: str, root: Path, output_dir: str | Path | None, options: dict[str, Any]
) -> list[Token]:
    if not root.exists():
        raise UserError(f"{root} does not exist.")
    corpus = built_in(name)
    if not output_dir and corpus.archives and FileTree(root).archives(corpus.archives):
        raise UserError(f"{root} has zip files. Give an output_dir to unpack them in.")
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(output_dir or scratch)
        data.mkdir(parents=True, exist_ok=True)
        source = Source(root.resolve(), data, Path(scratch), corpus.archives)
        tokens = list(corpus.read(source, **options))
    refuse(source.problems, f"{root} has {len(source.problems)} problems:")
    if source.doubts:
        console.warn(f"{root} has {len(source.doubts)} doubts:{listing(source.doubts, 5)}")
    for token in tokens if source.synthetic else ():
        token.utterance.conditions["synthetic"] = "true"
    return sorted(tokens, key=lambda token: token.utterance.id)
