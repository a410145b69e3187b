"""The table of trials: a row for each answer in a closed set, from a machine or a listener."""

from collections.abc import Sequence
from pathlib import Path

from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.closed_sets import ClosedSets
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.sheets import write_sheet

TRIALS = "trials.tsv"
TRIAL_COLUMNS = ("responder", "utterance", "presented", "response")  # then the conditions
Trial = dict[str, str]  # by column
# The condition that tells resynthesised stimuli from their originals, whose ids they keep.
SIGNAL, ORIGINAL, RESYNTHESISED = "signal", "original", "resynthesised"
LISTENER, MACHINE = "listener", "machine"  # in the column 'role'
TRAINING, EVALUATION = "training", "evaluation"  # in 'panel': the two groups of listeners
# The columns for score's --noise and --process. Unlike the utterance's own condition 'noise',
# the masker also marks the clean trials of its series.
MASKER, PROCESS = "masker", "process"
PERCEPTUAL = "perceptual"  # in 'labels': a machine that learned from the training panel
# The analyses give these columns a meaning, so a corpus's own conditions must not pose as them.
_RESERVED = ("count", "role", "labels", "member", "panel", MASKER, PROCESS)


def write_trial_table(path: Path, trials: Sequence[Trial]) -> None:
    header = list(dict.fromkeys([*TRIAL_COLUMNS, *(name for trial in trials for name in trial)]))
    write_sheet(path, header, ([trial.get(name, "") for name in header] for trial in trials))


def token_of(trial: Trial) -> str:
    """Return the id of the recording behind a stimulus, whatever noise was added to it."""
    return trial.get("source_id") or trial.get("utterance", "")


def closed_set_answers(
    utterances: Sequence[Utterance],
    hypotheses: Sequence[Sequence[str]],
    closed_sets: ClosedSets,
    silent_words: Sequence[str],
) -> tuple[list[str], list[str]]:
    """Return what each utterance presented, and its response. '' means no response."""

    def spoken(words: Sequence[str]) -> tuple[str, ...]:
        return tuple(word for word in words if word not in silent_words)

    sets = {n: {spoken(a.split()): r for a, r in own.items()} for n, own in closed_sets.items()}
    only = next(iter(sets)) if len(sets) == 1 else None
    presented, answered, problems = [], [], []
    for utterance, words in zip(utterances, hypotheses, strict=True):
        own = sets.get(only or utterance.conditions.get("closed_set", ""), {})
        presented.append(own.get(spoken(utterance.words), ""))
        answered.append(own.get(spoken(words), ""))
        if not presented[-1]:
            problems.append(f"{utterance.id}: the transcript '{utterance.text}'")
        elif words and not answered[-1]:
            problems.append(f"{utterance.id}: the hypothesis '{' '.join(words)}'")
    refuse(problems, "these lie outside their closed set:")
    return presented, answered


def trials_of(
    responder: str,
    labels: dict[str, str],
    utterances: Sequence[Utterance],
    presented: Sequence[str],
    answered: Sequence[str],
) -> list[Trial]:
    """Return a trial for each utterance, with its conditions and the ``labels`` that all share."""
    names = dict.fromkeys(name for utterance in utterances for name in utterance.conditions)
    fields = [n for n in ("speaker", "gender", *names) if n not in (*TRIAL_COLUMNS, *labels, "snr")]
    rows = (
        [responder, u.id, ref, hyp, *labels.values(), u.snr]
        + [u.field(name) or "" for name in fields]
        for u, ref, hyp in zip(utterances, presented, answered, strict=True)
    )
    own = [f"corpus_{name}" if name in _RESERVED else name for name in fields]
    return [dict(zip([*TRIAL_COLUMNS, *labels, "snr", *own], row, strict=True)) for row in rows]
