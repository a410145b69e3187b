"""AN4."""

COMMANDS = {
    "download-an4": "Download AN4.",
    "check-an4": "Check a copy of AN4.",
    "prepare-an4": "Write AN4's manifests, lexicon and language model.",
}
