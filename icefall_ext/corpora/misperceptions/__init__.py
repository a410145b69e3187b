"""Misperceptions: the English Consistent Confusion Corpus in noise, with its listeners."""
