"""The Consonant Challenge."""

COMMANDS = {
    "synthesise-consonant-challenge": "Write a synthetic stand-in for the Consonant Challenge.",
    "download-consonant-challenge": "Download the Consonant Challenge.",
    "check-consonant-challenge": "Check a copy of the Consonant Challenge.",
    "prepare-consonant-challenge": "Write the Challenge's manifests, lexicons and closed set.",
}
