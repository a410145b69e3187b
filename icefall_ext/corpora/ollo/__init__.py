"""The Oldenburg Logatome Corpus (OLLO)."""

COMMANDS = {
    "synthesise-ollo": "Write a synthetic stand-in for OLLO.",
    "check-ollo": "Check a copy of OLLO.",
    "prepare-ollo": "Write OLLO's manifest, lexicons and closed sets.",
    "split-ollo": "Write one of OLLO's published splits.",
    "choose-ollo-speakers": "Choose representative test speakers of OLLO.",
}
