"""``inventory.tsv``: each file of AURORA 2 with its folder, length and byte order."""

from pathlib import Path

from icefall_ext.corpora.aurora2.layout import DIGITS, FOLDERS, RATE
from icefall_ext.data.tokens import Token
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.files import numbered_lines, write_lines

INVENTORY = "inventory.tsv"
FOLDER_IN_ID = {name.replace("/", "-"): name for name in FOLDERS}


def token_of(folder_name: str, path: str, num_samples: int) -> Token:
    """Describe a file in one of FOLDERS. Its name gives the speaker and the digits."""
    folder, stem = FOLDERS[folder_name], path.rpartition("/")[2][:-3].upper()
    name = f"{stem}-{folder_name.replace('/', '-')}"
    conditions = {"noise": folder.noise, "snr": folder.snr}
    if folder.part == "test":
        conditions["test"] = folder_name
    utterance = Utterance(
        id=name,
        recording=Recording(name, "file", path, RATE, num_samples),
        speaker=stem[:3],
        text=" ".join(DIGITS[code] for code in stem[4:-1]),
        gender=stem[0].lower(),
        conditions=conditions,
    )
    return Token(folder.part, utterance)


def write_inventory(root: Path, tokens: list[Token], out: Path) -> None:
    """Write the table. Its paths count from the corpus's root, so that the corpus can move."""
    lines = ["folder\tpath\tnum_samples\tbyte_order"]
    for token in tokens:
        folder = FOLDER_IN_ID[token.utterance.id.partition("-")[2]]
        path = token.recording.source.removeprefix(f"{root}/")
        lines.append(
            f"{folder}\t{path}\t{token.recording.num_samples}\t{token.recording.byte_order}"
        )
    write_lines(out / INVENTORY, lines)


def read_inventory(root: Path, data: Path) -> list[Token]:
    """Return the tokens that the table lists, in the order of their ids."""
    tokens = []
    for _, line in list(numbered_lines(data / INVENTORY))[1:]:
        folder, path, num_samples, order = line.split("\t")
        token = token_of(folder, f"{root}/{path}", int(num_samples))
        token.recording.byte_order = "big" if order == "big" else "little"
        tokens.append(token)
    return sorted(tokens, key=lambda token: token.utterance.id)
