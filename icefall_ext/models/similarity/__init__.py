"""Recognisers of isolated words that work on phoneme similarities, with templates and no HMM."""
