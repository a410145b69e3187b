"""This package decodes, tunes the decoder's weights, and writes lattices and time marks."""
