"""The variance that speakers, styles and listeners explain in scores, information and durations."""

import numpy as np
import pandas as pd

from icefall_ext.analysis.confusions import relative_information
from icefall_ext.analysis.statistics import Effect, anova, indicators
from icefall_ext.analysis.study import Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.tables import column_name

# Groups of speakers come before the speakers, who would leave them nothing to explain.
USUAL_FACTORS = ("dialect", "group", "style", "stress", "speaker", "listener")
MOST_LEVELS = 1000  # of a term
EFFECT_DIGITS = {"f": 2}
Terms = dict[str, list[str]]  # the columns that each crosses


def _terms(study: Study) -> Terms:
    """Return the terms of --factors, or the usual ones that the trials have."""
    terms = {}
    for text in study.options.factors or USUAL_FACTORS:
        names = [column_name(name) for name in text.split(":")]
        columns = ["responder" if name == "listener" else name for name in names]
        absent = [name for name in columns if not any(study.trials.values(name))]
        if not absent and study.trials.by(*columns).ngroups <= MOST_LEVELS:
            terms[":".join(names)] = columns
        elif study.options.factors:
            known = sorted(name for name in study.trials.columns if name.islower())
            raise UserError(
                f"--factors: the trials have no '{absent[0]}', but {', '.join(known)}."
                if absent
                else f"--factors: '{text}' has over {MOST_LEVELS} values."
            )
    return terms


def _effects(values: np.ndarray, examples: Trials, terms: Terms) -> list[Effect]:
    """Analyse the variance of values. ``examples`` has a trial with the factors of each value."""
    design = {name: indicators(examples.group_numbers(*own)) for name, own in terms.items()}
    return anova(values, design) if design and len(values) else []


def variance_table(study: Study) -> Table:
    table = Table(
        "anova",
        "Analysis of variance",
        ["system", "condition", "measure", *Effect._fields],
        notes=[
            "This shows which factors, such as the speaker, make a measure vary. Each combination "
            "of the factors gives one score, and durations count each token once."
        ],
        digits=EFFECT_DIGITS,
    )
    terms = _terms(study)
    columns = list(dict.fromkeys(column for term in terms.values() for column in term))
    for condition in study.conditions:
        trials = condition.trials
        scores = trials.accuracy_by(*columns).to_frame("accuracy").reset_index(drop=True)
        # Information takes a confusion matrix per group, so only the figures' conditions get it.
        if condition in study.focus:
            found = [relative_information(study, group) for group in trials.groups(*columns)]
            scores = scores.join(pd.DataFrame(found).add_prefix("information: "))
        _, firsts = np.unique(trials.group_numbers(*columns), return_index=True)
        for measure, values in scores.items():
            examples = trials.take(firsts[values.notna()])
            effects = _effects(values.dropna().to_numpy(), examples, terms)
            table.rows += [(*condition.labels, measure, *effect) for effect in effects]
    timed = study.timed_tokens
    spoken = {"presented": ["presented"]} if len(timed.values("presented")) < MOST_LEVELS else {}
    spoken = {name: term for name, term in terms.items() if "responder" not in term} | spoken
    for effect in _effects(timed.numbers("duration"), timed, spoken):
        table.add("", "", "duration", *effect)
    return table
