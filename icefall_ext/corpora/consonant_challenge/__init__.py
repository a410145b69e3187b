"""The Consonant Challenge."""
