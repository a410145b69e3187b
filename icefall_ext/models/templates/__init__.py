"""This package recognises words by templates of phoneme similarities."""
