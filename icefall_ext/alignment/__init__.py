"""Forced alignment of recordings of any length, whose transcripts may be wrong."""
