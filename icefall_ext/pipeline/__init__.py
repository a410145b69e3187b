"""Stages, fingerprints, atomic outputs, logs and executors. Knows nothing of speech."""
