"""AURORA 2."""

COMMANDS = {
    "synthesise-aurora2": "Write a synthetic stand-in for AURORA 2.",
    "check-aurora2": "Check a copy of AURORA 2.",
    "prepare-aurora2": "Write AURORA 2's manifests.",
}
