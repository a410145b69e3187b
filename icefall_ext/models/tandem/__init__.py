"""This package trains tandem networks, and selects their Gabor filters."""
