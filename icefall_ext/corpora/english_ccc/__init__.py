"""The English Consistent Confusion Corpus."""
