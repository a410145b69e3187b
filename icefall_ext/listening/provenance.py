"""Stimuli from a stand-in corpus say so, wherever they are copied."""

from pathlib import Path

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.facts import FACTS, STAND_IN, CorpusFacts
from icefall_ext.data.utterance import Utterance

CORPUS = "corpus"  # as in a recipe's table of trials


def read_marked(data: Path) -> list[Utterance]:
    """A data directory's utterances, marked if the nearest corpus.json above it is a stand-in's."""
    utterances = read_data_dir(data)
    folders = [data.resolve(), *data.resolve().parents]
    nearest = next((folder for folder in folders if (folder / FACTS).is_file()), data)
    if CorpusFacts.read(nearest).synthetic:
        for utterance in utterances:
            utterance.conditions[CORPUS] = STAND_IN
    return utterances
