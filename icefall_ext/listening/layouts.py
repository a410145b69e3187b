"""The buttons that a listening test shows for its closed sets."""

from pathlib import Path

from icefall_ext.lang.closed_sets import ClosedSets, grouped, read_table
from icefall_ext.lang.options import CLOSED_SETS
from icefall_ext.listening.options import LAYOUT_TABLES, LAYOUTS, ScreenOptions
from icefall_ext.listening.plan import Button, Screen
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import decode_text, read_json
from icefall_ext.pipeline.tables import read_rows

INSTRUCTIONS = (
    "You will hear one short utterance at a time, and each only once. "
    "Choose what you heard. If you are unsure, guess."
)


def closed_sets_file(path: Path) -> Path:
    return path / CLOSED_SETS if path.is_dir() else path


def read_alternatives(path: Path) -> ClosedSets:
    """Read closed sets from a table of closed_set, word and response, or from a lang directory."""
    path = closed_sets_file(path)
    if not path.is_file():
        raise UserError(f"{path} does not exist. Give a table such as data/local/closed_sets.tsv.")
    return dict(read_json(path)) if path.name == CLOSED_SETS else grouped(read_table(path))


def screen_for(sets: ClosedSets, options: ScreenOptions) -> Screen:
    layout, tables = options.layout, {name: read_labels(p) for name, p in LAYOUT_TABLES.items()}
    if layout == "auto":
        responses = {frozenset(own.values()) for own in sets.values()}
        layout = next((n for n, own in tables.items() if responses == {frozenset(own)}), "shuffled")
    if layout not in LAYOUTS:
        raise UserError(f"--layout: '{layout}' is not one of auto, {', '.join(LAYOUTS)}.")
    buttons = {name: _plain_buttons(own) for name, own in sets.items()}
    if layout in tables:
        buttons = _relabelled(buttons, tables[layout], f"the layout {layout}")
    if options.labels:
        buttons = _relabelled(buttons, read_labels(options.labels), str(options.labels))
    refuse(
        [name for name, own in buttons.items() if len({b.label for b in own}) < max(len(own), 2)],
        "these closed sets have one alternative, or two with the same label:",
    )
    instructions = INSTRUCTIONS
    if path := options.instructions:
        instructions = "\n".join(decode_text(path.read_bytes(), path).strip().splitlines())
    typed = layout in tables and not options.labels
    return Screen(buttons, layout == "shuffled", typed, instructions)


def _plain_buttons(alternatives: dict[str, str]) -> list[Button]:
    """Return a button for each response, labelled with its word unless a response has several."""
    words = {response: word for word, response in alternatives.items()}
    by_word = len(words) == len(alternatives)
    return [Button(response, word if by_word else response) for response, word in words.items()]


def read_labels(path: Path) -> dict[str, Button]:
    labels = {}
    for row in read_rows(path, ("response", "label")):
        if row["response"] in labels:
            raise UserError(f"{row.where}: '{row['response']}' has a label on an earlier line.")
        labels[row["response"]] = Button(row["response"], row["label"], row["example"])
    return labels


def _relabelled(
    buttons: dict[str, list[Button]], labels: dict[str, Button], source: str
) -> dict[str, list[Button]]:
    """Return each closed set's buttons with these labels, and in their order."""
    sets = {name: {button.response for button in own} for name, own in buttons.items()}
    missing = {response for own in sets.values() for response in own} - set(labels)
    refuse(sorted(missing), f"{source} has no label for these responses:")
    return {name: [b for b in labels.values() if b.response in own] for name, own in sets.items()}
