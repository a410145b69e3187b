"""Two disjoint panels of listeners: one whose answers train models, and one that judges them."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from icefall_ext.analysis.names import is_resynthesised
from icefall_ext.analysis.reading import UNKNOWN
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.scoring.trials import EVALUATION, TRAINING, Trial, token_of


def _repeats(trial: Trial) -> int:
    count = float(trial.get("count") or 1)
    if not count.is_integer() or not token_of(trial) or trial["presented"] == UNKNOWN:
        raise UserError(
            "perceptual training needs the answers to each utterance: trials or votes with the "
            "column utterance, and not percentages or a confusion matrix."
        )
    return int(count)


def split_panels(trials: Sequence[Trial], seed: int) -> list[Trial]:
    """Return the trials with the column 'panel', unless they already have it.

    Half of the listeners go to each panel, or with votes only, half of each stimulus's votes.
    """
    rng, panels = random.Random(seed), (TRAINING, EVALUATION)
    repeats = list(map(_repeats, trials))
    names = sorted({trial["responder"] for trial in trials})
    if any(trial.get("panel") for trial in trials):
        given = {(trial["responder"], trial.get("panel", "")) for trial in trials}
        odd = [f"{name}: '{panel}'" for name, panel in given if panel not in panels]
        odd += [f"{n}: both" for n in names if len(names) > 1 and {(n, p) for p in panels} <= given]
        refuse(sorted(odd), f"each listener's panel is either {TRAINING} or {EVALUATION}:")
        return list(trials)
    if len(names) > 1:
        training = set(rng.sample(names, len(names) // 2))
        panel_of = {name: TRAINING if name in training else EVALUATION for name in names}
        return [{**trial, "panel": panel_of[trial["responder"]]} for trial in trials]
    if max(repeats, default=0) < 2:
        raise UserError("two panels take two listeners in the column responder, or several votes.")
    votes: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for number, trial in enumerate(trials):
        votes[token_of(trial), trial.get("snr")] += [number] * repeats[number]
    counts: Counter[tuple[int, str]] = Counter()
    for own in votes.values():
        rng.shuffle(own)
        counts.update((number, TRAINING) for number in own[: len(own) // 2])
        counts.update((number, EVALUATION) for number in own[len(own) // 2 :])
    return [
        {**trials[n], "panel": p, "count": str(count)} for (n, p), count in sorted(counts.items())
    ]


def training_answers(
    trials: Sequence[Trial], utterances: Sequence[Utterance], seed: int
) -> dict[str, list[str]]:
    """Return each training listener's response to each utterance, or '' where there is none.

    A response to the very stimulus goes before one to its token in other noise. Votes are split at
    random among as many listeners as the utterance with most votes has.
    """
    rng = random.Random(seed)
    responses: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        if trial.get("panel") == TRAINING and not is_resynthesised(trial.get("signal", "")):
            for name in {trial.get("utterance", ""), token_of(trial)}:
                responses[trial["responder"]][name] += [trial["response"]] * _repeats(trial)
    answers, is_votes = {}, len({trial["responder"] for trial in trials}) == 1
    for listener, own in sorted(responses.items()):
        found = [own.get(u.id) or own.get(u.field("source_id") or "", []) for u in utterances]
        found = [rng.sample(given, len(given)) for given in found]
        for place in range(max(map(len, found)) if is_votes else 1):
            name = f"vote {place + 1}" if is_votes else listener
            answers[name] = [given[place % len(given)] if given else "" for given in found]
    return {name: given for name, given in answers.items() if any(given)}
