"""What every outside recogniser does, and a user's function as one."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from icefall_ext.audio.hooks import Hook
from icefall_ext.outside.options import HUB, OutsideOptions, located
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.extras import require_extra

Signal = tuple[np.ndarray, int]  # mono float32 samples with full scale at 1, and their rate
Answer = str | np.ndarray  # free text, or a score for each alternative, of which higher is better


class Recogniser(Protocol):
    batch_size: int  # the most signals that it should get at once

    def answers(
        self, signals: Sequence[Signal], alternatives: Sequence[str] | None
    ) -> Sequence[Answer]:
        """Answer each signal. ``alternatives`` are the transcripts of a closed set, if any."""


def load_recogniser(
    name: str, options: OutsideOptions = OutsideOptions(), threads: int = 1
) -> Recogniser:
    """Load ``hf:ORG/MODEL``, ``hf:FOLDER`` or ``file.py:function``."""
    name = located(name)
    if not name.startswith(HUB):
        return UserFunction(Hook((name,)))
    require_extra("pretrained", name, "torch", "transformers")
    from icefall_ext.outside.hub import load_model

    return load_model(name.removeprefix(HUB), options, threads)


class UserFunction:
    """This calls ``function(samples, rate, alternatives)`` for one signal at a time."""

    batch_size = 1

    def __init__(self, hook: Hook) -> None:
        self._hook = hook

    def answers(
        self, signals: Sequence[Signal], alternatives: Sequence[str] | None
    ) -> Sequence[Answer]:
        def checked(result: Any) -> Answer:
            return self._checked(result, alternatives)

        # Each call gets a list of its own, which the function may sort or empty.
        return [
            self._hook.call(checked, samples, rate, alternatives and list(alternatives))
            for samples, rate in signals
        ]

    def _checked(self, result: Any, alternatives: Sequence[str] | None) -> Answer:
        if isinstance(result, str):
            return " ".join(result.split())
        wanted = f"{self._hook} must return the words as one string"
        if alternatives is None:
            raise UserError(
                f"{wanted}, as there is no closed set. It returned a {type(result).__name__}"
            )
        wanted += f", or a score for each of the {len(alternatives)} alternatives"
        if isinstance(result, Mapping):
            if missing := [text for text in alternatives if text not in result]:
                raise UserError(f"{wanted}. It gave none for '{missing[0]}'")
            result = [result[text] for text in alternatives]
        scores = np.asarray(result.tolist() if hasattr(result, "tolist") else result)
        if scores.dtype.kind not in "biuf" or scores.shape != (len(alternatives),):
            raise UserError(f"{wanted}. It returned {result!r:.80}")
        if not (scores < np.inf).all():
            raise UserError(f"{self._hook} gave scores that are NaN or +inf")
        return scores.astype(float)
