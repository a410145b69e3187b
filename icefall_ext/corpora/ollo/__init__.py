"""The Oldenburg Logatome Corpus."""
