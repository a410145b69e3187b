"""A user's recorded words, each of which a threshold experiment repeats in fresh noise."""

from icefall_ext.corpora.definition import lazy

TITLE = "Speech reception thresholds"
read = lazy("recorded_words.reader", "read_words")
synthesise = lazy("recorded_words.standin", "synthesise_words")
