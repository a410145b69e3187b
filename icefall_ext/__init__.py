"""Kaldi-style recipes for recognising digits, syllables and phonemes in noise.

docs/python.md describes the names that ``dir(icefall_ext)`` lists.
"""

__version__ = "0.2.0"

_HOMES = {
    "decoding.api": "Recognizer Transcription Word",
    "alignment.api": "Aligner align",
    "alignment.results": "AlignedWord Alignment Doubt",
    "alignment.picture": "plot_alignment",
    "retrieval.api": "Retriever",
    "commands.notebook": "load_ctm load_features load_model load_results run_step",
    "corpora.lhotse_recipes": "prepare_aurora2 prepare_consonant_challenge prepare_ollo",
    "pipeline.errors": "UserError",
}
__all__ = sorted(" ".join(_HOMES.values()).split())


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> object:
    """Load the documented API on first use, so that commands start quickly."""
    from importlib import import_module

    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"icefall_ext.{module}"), name)
    raise AttributeError(f"module 'icefall_ext' has no attribute '{name}'")
