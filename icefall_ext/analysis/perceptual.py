"""Perceptual training uses listeners' answers as the labels (Meyer and Kollmeier 2010)."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from itertools import islice

import numpy as np

from icefall_ext.analysis.panels import training_answers
from icefall_ext.data.utterance import Utterance
from icefall_ext.decoding.cross_validation import decode_words
from icefall_ext.decoding.options import Weights
from icefall_ext.lang.closed_sets import ClosedSets
from icefall_ext.lang.grammar import read_grammars
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.stages import require_repeatable, retrain
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.scoring.trials import PERCEPTUAL, Trial, closed_set_answers, trials_of


@cache
def _similarity(first: str, second: str) -> float:
    return SequenceMatcher(None, first, second).ratio()


def heard_words(utterance: Utterance, response: str, closed_sets: ClosedSets) -> list[str]:
    """Return the alternative that gives this response and is most like the transcript."""
    name = next(iter(closed_sets)) if len(closed_sets) == 1 else utterance.field("closed_set")
    fitting = [words for words, own in closed_sets.get(name or "", {}).items() if own == response]
    if not fitting:
        raise UserError(
            f"a listener answered '{response}' to {utterance.id}, outside its closed set."
        )
    return max(fitting, key=lambda words: _similarity(words, utterance.text or "")).split()


def _tokens(data: TrainingData) -> set[str]:
    return {u.field("source_id") or u.id for u in data.dataset.utterances}


def perceptual_trials(
    model: Model,
    training: TrainingData,
    tests: Sequence[TrainingData],
    listener_trials: Sequence[Trial],
    most_models: int,
    seed: int,
) -> list[Trial]:
    """Return a trial for each model and test utterance, so that pooling averages the models."""
    lang, lang_dir, utterances = training.lang, training.lang_dir, training.dataset.utterances
    if not (closed_sets := read_grammars(lang_dir, lang)[1]):
        raise UserError(f"{lang_dir} has no closed set. See utils/make_grammar.sh --closed-sets.")
    require_repeatable(model)
    for test in tests:
        refuse(sorted(_tokens(training) & _tokens(test)), "these test tokens are also in training:")
    if not (answers := training_answers(listener_trials, utterances, seed)):
        raise UserError(
            f"no listener of the training panel heard a token of {training.dataset.directory}. "
            "Perceptual training needs answers to training tokens as well as to test tokens."
        )
    trials = []
    for member, responses in islice(answers.items(), most_models):
        pairs = [
            (u, response) for u, response in zip(utterances, responses, strict=True) if response
        ]
        words = [heard_words(utterance, response, closed_sets) for utterance, response in pairs]
        data = replace(training.subset(np.array(responses) != ""), transcripts=lang.numbered(words))
        changed = sum(own != u.words for own, (u, _) in zip(words, pairs, strict=True))
        console.say(f"  {member}: {len(words)} training tokens, {changed} with another label")
        retrained = retrain(model.history, data)
        for test in tests:
            (found,) = decode_words(retrained, data, test, [Weights()])
            tested = test.dataset.utterances
            refs, hyps = closed_set_answers(tested, found, closed_sets, lang.silent_words)
            trials += trials_of("", {"labels": PERCEPTUAL, "member": member}, tested, refs, hyps)
    return trials
