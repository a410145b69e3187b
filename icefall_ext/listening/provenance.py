"""Stimuli from a stand-in corpus say so, wherever they are copied."""

from pathlib import Path

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.facts import FACTS, STAND_IN, CorpusFacts
from icefall_ext.data.utterance import Utterance

CORPUS = "corpus"  # as in a recipe's table of trials


def is_stand_in(data: Path) -> bool:
    """Return whether the nearest corpus.json above a data directory is a stand-in's."""
    folders = [data.resolve(), *data.resolve().parents]
    return CorpusFacts.read(next((f for f in folders if (f / FACTS).is_file()), data)).synthetic


def read_marked(data: Path) -> list[Utterance]:
    """Read a data directory. A stand-in's utterances get the condition 'corpus', which says so."""
    utterances = read_data_dir(data)
    if is_stand_in(data):
        for utterance in utterances:
            utterance.conditions[CORPUS] = STAND_IN
    return utterances
