"""An outside recogniser in a threshold experiment, where it learns nothing but its bias."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from icefall_ext.data.utterance import Utterance
from icefall_ext.outside.bias import balanced_sample
from icefall_ext.outside.decode_dir import Task, answers_to, measured_biases
from icefall_ext.outside.recogniser import Answer, Recogniser
from icefall_ext.scoring.normalisation import AlternativeMatcher


@dataclass
class OutsideLearner:
    recogniser: Recogniser
    task: Task
    bias_tokens: int  # of each alternative. With 0 the bias stays.
    seed: int

    @property
    def is_trained(self) -> bool:
        return self.bias_tokens > 0

    def hear(self, stimuli: Sequence[Utterance]) -> list[Answer]:
        return answers_to(self.recogniser, stimuli, self.task, "")

    def train(self, stimuli: Sequence[Utterance]) -> Callable[[list[Answer]], list[list[str]]]:
        """Measure the bias on stimuli of one closed set. Return what turns answers into words."""
        name = self.task.set_of(stimuli[0])
        tokens = balanced_sample(stimuli, self.bias_tokens, self.seed)
        bias = measured_biases(tokens, self.hear(tokens), self.task).get(name, 0)
        alternatives = self.task.alternatives[name]
        matcher = AlternativeMatcher(alternatives)

        def chosen(answer: Answer) -> str:
            if isinstance(answer, str):
                return matcher(answer)
            return alternatives[np.argmax(answer - bias)] if answer.max() > -np.inf else ""

        return lambda answers: [chosen(answer).split() for answer in answers]
