"""Synthetic stand-ins for corpora that cannot be downloaded, in their layouts."""
