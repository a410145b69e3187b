"""Kaldi-style recipes for recognising digits, syllables and phonemes in noise."""

__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    """Load the documented API on first use, so that commands start quickly."""
    from importlib import import_module

    homes = {
        "Recognizer": "decoding.api",
        "Retriever": "retrieval.api",
        "UserError": "pipeline.errors",
        "prepare_aurora2": "corpora.lhotse_recipes",
        "prepare_consonant_challenge": "corpora.lhotse_recipes",
        "prepare_ollo": "corpora.lhotse_recipes",
    }
    if name not in homes:
        raise AttributeError(f"module 'icefall_ext' has no attribute '{name}'")
    return getattr(import_module(f"icefall_ext.{homes[name]}"), name)
