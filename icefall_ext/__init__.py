"""Kaldi-style recipes for recognising digits, syllables and phonemes in noise."""

__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    """Load the documented API on first use, so that commands start quickly."""
    from importlib import import_module

    homes = {
        "Recognizer": "decoding.api",
        "Retriever": "retrieval.api",
        "UserError": "pipeline.errors",
    }
    if name not in homes:
        raise AttributeError(f"module 'icefall_ext' has no attribute '{name}'")
    return getattr(import_module(f"icefall_ext.{homes[name]}"), name)
