"""The Oldenburg Logatome Corpus (OLLO)."""
