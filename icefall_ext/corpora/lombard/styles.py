"""What a speaking style does to a recogniser's errors: by class of word, and by confusion."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from icefall_ext.analysis.statistics import mcnemar_p, ratio
from icefall_ext.analysis.table import Table
from icefall_ext.corpora.lombard.words import NORMAL
from icefall_ext.scoring.trials import Trial

Groups = dict[tuple[str, str], list[Trial]]  # by system and style


def by_system_and_style(trials: Sequence[Trial]) -> Groups:
    """Group the trials, with the systems in their order and each one's normal style first.

    A system that was not tested on normal speech is left out, as there is nothing to compare.
    """
    groups = defaultdict(list)
    for trial in trials:
        groups[trial["responder"], trial["style"]].append(trial)
    systems = list(dict.fromkeys(system for system, _ in groups))
    compared = [key for key in groups if (key[0], NORMAL) in groups]
    order = sorted(compared, key=lambda key: (systems.index(key[0]), key[1] != NORMAL, key[1]))
    return {key: groups[key] for key in order}


def class_tables(groups: Groups, class_of: Mapping[str, str]) -> tuple[Table, Table]:
    """Return tables of the errors within and between classes, and from each class to each."""
    classes = list(dict.fromkeys(class_of.values()))
    shares = Table(
        "vowel_classes",
        "Errors within and between vowel classes",
        ["system", "style", "errors", "within", "between", "% within", "% of the rise between"],
        notes=[
            "Words with the same vowel form a class, such as b, d and g. An error within a class "
            "gets the vowel right. The last column is the share of a style's rise in errors that "
            "crosses classes."
        ],
        left=2,
    )
    title = "Errors by the vowel class of the word, and that of the answer"
    matrix = Table("vowel_class_errors", title, ["system", "style", "class", *classes], left=3)
    matrix.notes.append("A row is the class of the word that was said, and the figures are counts.")
    rates = {}
    for (system, style), trials in groups.items():
        wrong = [(t["presented"], t["response"]) for t in trials if t["presented"] != t["response"]]
        counts = Counter((class_of[ref], class_of.get(hyp)) for ref, hyp in wrong)
        within = sum(counts[name, name] for name in classes)
        between = len(wrong) - within
        rates[system, style] = between / len(trials), len(wrong) / len(trials)
        crossing, rise = (
            a - b for a, b in zip(rates[system, style], rates[system, NORMAL], strict=True)
        )
        share_within = float(ratio(100 * within, len(wrong)))
        share_of_rise = float(ratio(100 * crossing, max(rise, 0)))
        shares.add(system, style, len(wrong), within, between, share_within, share_of_rise)
        for name in classes:
            matrix.add(system, style, name, *(counts[name, other] for other in classes))
    return shares, matrix


def _pairs(normal: Sequence[Trial], other: Sequence[Trial]) -> Iterator[tuple[str, str, str]]:
    """Yield the word and both answers for each pair of a speaker's tokens in the two styles."""

    def key(trial: Trial) -> tuple[str, str, str]:
        return trial["speaker"], trial["presented"], trial["repetition"]

    answers = {key(trial): trial["response"] for trial in normal}
    return ((t["presented"], answers[key(t)], t["response"]) for t in other if key(t) in answers)


def confusion_tests(groups: Groups) -> Table:
    """Return McNemar's test of each confusion that occurs in only one token of some pair."""
    table = Table(
        "confusion_tests",
        "McNemar's test of every confusion",
        ["system", "style", "word", "answer", "pairs", "only normal", "only this style", "p"],
        notes=["Tests are exact and two-sided, and not corrected for their number."],
        left=4,
    )
    for (system, style), trials in groups.items():
        pairs = list(_pairs(groups[system, NORMAL], trials))
        totals = Counter(word for word, _, _ in pairs)
        lost = Counter((word, first) for word, first, second in pairs if first != second)
        gained = Counter((word, second) for word, first, second in pairs if first != second)
        tests = [(mcnemar_p(lost[c], gained[c]), c) for c in {*lost, *gained} if c[0] != c[1]]
        for p, pair in sorted(tests):
            table.add(system, style, *pair, totals[pair[0]], lost[pair], gained[pair], p)
    return table
