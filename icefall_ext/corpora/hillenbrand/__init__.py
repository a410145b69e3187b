"""Hillenbrand's vowels."""

COMMANDS = {
    "download-hillenbrand": "Download Hillenbrand's vowels.",
    "check-hillenbrand": "Check a copy of Hillenbrand's vowels.",
    "prepare-hillenbrand": "Write the manifests, lexicon and closed set of Hillenbrand's vowels.",
}
