"""The five OLLO tokens and the listeners' trials that the fastACI toolbox publishes."""

import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.tables import write_rows
from icefall_ext.scoring.trials import TRIALS

CREDIT = (
    "The recordings are OLLO's talker S43M (Wesker et al. 2005), as edited for the experiments of "
    "Osses and Varnet (2024) and Carranante et al. (2024). CC BY-NC 4.0."
)
# Each word, and the MD5 of its file.
DIGESTS = {
    "aba": "a2a17b87b47ac1f8e7761dda84a5b7ec",
    "ada": "52fc1b3f2f002ee44e905a1f12bdc02d",
    "aga": "2357bba638f5673838fe0a4563c65e9b",
    "apa": "0e948ee9e14ce473ce6c7a6d6450fb60",
    "ata": "64237323b6399ec5fd0987493b47438c",
}
STUDIES = ("publ_osses2022b", "publ_carranante2023")
NOISES = {"white": "white", "bumpv1p2_10dB": "bump", "sMPSv1p3": "mps"}
SESSION = rf"savegame_.*_(S\d+)_speechACI_Logatome-a(.)(.)a-S43M_({'|'.join(NOISES)})\.mat"
COLUMNS = ("responder", "noise", "closed_set", "snr", "presented", "response", "count")


def has_its_tokens(files: Iterable[str]) -> bool:
    """Tell whether any of these audio files is one of the five, and so needs their credit."""
    named = (Path(file) for file in files if Path(file).stem.lower() in DIGESTS)
    digests = (hashlib.md5(path.read_bytes(), usedforsecurity=False) for path in named)
    return any(digest.hexdigest() in DIGESTS.values() for digest in digests)


def files_of(checkout: Path) -> tuple[dict[str, Path], list[Path]]:
    """Return each word's audio file, and the listeners' sessions. One is in both studies."""
    audio = {w: checkout / f"Stimuli/Logatome/S43M_{w[:2]}_{w[1:]}_eq.wav" for w in DIGESTS}
    folders = [checkout / "Publications" / study for study in STUDIES]
    missing = [str(path) for path in (*audio.values(), *folders) if not path.exists()]
    refuse(missing, f"{checkout} is no copy of github.com/LeoVarnet/fastACI, as it lacks:")
    found = (path for folder in folders for path in folder.glob("data_*/*/savegame_*.mat"))
    sessions = {path.name: path for path in found if re.fullmatch(SESSION, path.name)}
    return audio, [sessions[name] for name in sorted(sessions)]


def write_corpus(audio: dict[str, Path], sessions: list[Path], out: Path) -> None:
    """Write the words, and the trials counted by SNR in whole dB."""
    for word, path in audio.items():
        shutil.copyfile(path, out / f"{word}.wav")
    counts = Counter(trial for path in sessions for trial in _trials(path))
    write_rows(out / TRIALS, COLUMNS, ([*trial, counts[trial]] for trial in sorted(counts)))


def _trials(path: Path) -> Iterator[tuple[str, str, str, int, str, str]]:
    from scipy.io import loadmat, matlab

    listener, *consonants, noise = re.findall(SESSION, path.name)[0]
    words = [f"a{consonant}a" for consonant in consonants]
    try:
        session = loadmat(path, simplify_cells=True)["data_passation"]
        columns = [session[name].tolist() for name in ("expvar", "n_targets", "n_responses")]
    except (KeyError, ValueError, OSError, matlab.MatReadError) as error:
        raise UserError(f"{path} is no session of fastACI ({error!r}). Fetch it again.") from None
    for snr, ref, hyp in zip(*columns, strict=True):
        yield listener, NOISES[noise], "_".join(words), round(snr), words[ref - 1], words[hyp - 1]
