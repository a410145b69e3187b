"""Kaldi-style recipes for recognising digits, syllables and phonemes in noise."""

__version__ = "0.1.0"
