"""From closed sets to the buttons on the screen."""

from collections.abc import Collection
from pathlib import Path

from icefall_ext.lang.closed_sets import ClosedSets, grouped, read_table
from icefall_ext.lang.options import CLOSED_SETS
from icefall_ext.listening.options import ScreenOptions
from icefall_ext.listening.plan import Button, Screen
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import decode_text, read_json
from icefall_ext.pipeline.tables import read_rows

INSTRUCTIONS = (
    "You will hear one short utterance at a time, and each only once. "
    "Choose what you heard. If you are unsure, guess."
)
# Cooke and Scharenborg 2008, figure 1, row by row. The corpus writes J as dj.
_CHALLENGE_EXAMPLES = (
    "b:Bee ch:CHart d:Dog f:Far g:Guard h:Heart dj:Jar k:Key l:Leek m:Moon n:Neat ng:siNG "
    "p:Part r:Root s:Sue sh:SHoe t:Tea th:THought dh:oTHer v:Vase w:Was y:Yacht z:Zoo zh:meaSure"
)
CHALLENGE = {
    response: Button(response, "J" if response == "dj" else response.upper(), example)
    for response, example in (entry.split(":") for entry in _CHALLENGE_EXAMPLES.split())
}


def closed_sets_file(path: Path) -> Path:
    return path / CLOSED_SETS if path.is_dir() else path


def read_alternatives(path: Path) -> ClosedSets:
    """From a table of closed_set, word and response, or from a lang directory."""
    path = closed_sets_file(path)
    if not path.is_file():
        raise UserError(f"{path} does not exist. Give a table such as data/local/closed_sets.tsv.")
    return dict(read_json(path)) if path.name == CLOSED_SETS else grouped(read_table(path))


def screen_for(sets: ClosedSets, options: ScreenOptions) -> Screen:
    layout = options.layout
    if layout == "auto":
        is_challenge = all(set(own.values()) == set(CHALLENGE) for own in sets.values())
        layout = "consonant-challenge" if is_challenge else "shuffled"
    buttons = {name: _plain_buttons(own) for name, own in sets.items()}
    if layout == "consonant-challenge":
        buttons = _relabelled(buttons, CHALLENGE, "the Consonant Challenge's layout")
    if options.labels:
        buttons = _relabelled(buttons, _read_labels(options.labels), str(options.labels))
    refuse(
        [name for name, own in buttons.items() if len({b.label for b in own}) < max(len(own), 2)],
        "these closed sets have one alternative, or two with the same label:",
    )
    instructions = INSTRUCTIONS
    if path := options.instructions:
        instructions = "\n".join(decode_text(path.read_bytes(), path).strip().splitlines())
    typed = layout == "consonant-challenge" and not options.labels
    return Screen(buttons, layout == "shuffled", typed, instructions)


def _plain_buttons(alternatives: dict[str, str]) -> list[Button]:
    """One for each response, labelled with its word unless some response has several."""
    words = {response: word for word, response in alternatives.items()}
    by_word = len(words) == len(alternatives)
    return [Button(response, word if by_word else response) for response, word in words.items()]


def _read_labels(path: Path) -> dict[str, Button]:
    labels = {}
    for row in read_rows(path, ("response", "label")):
        if row["response"] in labels:
            raise UserError(f"{row.where}: '{row['response']}' has a label on an earlier line.")
        labels[row["response"]] = Button(row["response"], row["label"], row["example"])
    return labels


def _relabelled(
    buttons: dict[str, list[Button]], labels: dict[str, Button], source: str
) -> dict[str, list[Button]]:
    """In the order of the labels."""
    sets: dict[str, Collection[str]] = {n: {b.response for b in own} for n, own in buttons.items()}
    missing = {response for own in sets.values() for response in own} - set(labels)
    refuse(sorted(missing), f"{source} has no label for these responses:")
    return {name: [b for b in labels.values() if b.response in own] for name, own in sets.items()}
