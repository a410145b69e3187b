"""The report's sections on misperceptions, and misperceptions.tsv."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from icefall_ext.analysis.statistics import percentages
from icefall_ext.analysis.table import Table, in_prose
from icefall_ext.corpora.misperceptions.answers import OUTSIDE, Answers
from icefall_ext.corpora.misperceptions.evaluation import NOTHING, PERCEPTUAL, Evaluation, Outcome
from icefall_ext.report.additions import Addition, write_additions
from icefall_ext.report.canvas import Canvas, Picture, panels, styled
from icefall_ext.report.files import FIGURES
from icefall_ext.report.heat_maps import Choice, HeatMap, drawn
from icefall_ext.scoring.bootstrap import percentile_interval, resamples
from icefall_ext.scoring.edits import Edits

ALL, DELETED = "all", "-"
MEASURES = ("first", "first_five", "log_likelihood", "first_of_known")
LISTED_CONFUSIONS = 15
Key = tuple[str, str]  # a system and its training
Confusions = Counter[tuple[str, str]]  # by the phone that was said, and the one in the answer


class Estimates:
    """This holds a mean of each measure, with its bootstrap resamples, for any set of stimuli."""

    def __init__(self, answers: Answers, found: Evaluation, masker: str, seed: int) -> None:
        self._chosen = (answers.masker[found.rows] == masker) | (masker == ALL)
        rows = found.rows[self._chosen]
        self.size, self._answers = len(rows), answers.counts[rows].sum(axis=1)
        # A talker's word is the unit, as several stimuli may share its recording.
        units = np.unique([answers.speaker[rows], answers.text[rows]], axis=1, return_inverse=True)
        unit = units[1].ravel()
        draws = np.concatenate(list(resamples(np.ones(unit.max() + 1, int), seed)))
        self._weights = np.vstack([np.ones(len(rows)), draws[:, unit]])

    def of(self, outcome: Outcome) -> np.ndarray:
        """Return (MEASURES, 1 + resamples). The first column is the measured value."""
        hits = (outcome.rank <= 1, outcome.rank <= 5, outcome.known_rank <= 1)
        first, five, known = (
            100 * (self._weights @ own[self._chosen]) / self._weights.sum(axis=1) for own in hits
        )
        total = self._weights @ outcome.log_likelihood[self._chosen]
        return np.array([first, five, total / np.maximum(self._weights @ self._answers, 1), known])


def _with_interval(values: np.ndarray) -> tuple[float, float, float]:
    return float(values[0]), *percentile_interval(values[1:])


def _shown(values: np.ndarray, digits: int = 1) -> str:
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(*_with_interval(values), d=digits)


def _cells(values: np.ndarray) -> list[str]:
    return [_shown(values[0]), _shown(values[1]), _shown(values[2], 2)]


def _title(key: Key) -> str:
    return key[0] if key[1] in ("", NOTHING) else f"{key[0]}, {key[1]}"


def write_sections(answers: Answers, found: Evaluation, seed: int, out: Path) -> None:
    """Write misperceptions.tsv and first_answers.tsv, and the sections into ``out``/sections."""
    maskers = [ALL, *np.unique(answers.masker[found.rows]).tolist()]
    values, sizes = {}, {}
    for masker in maskers:
        estimates = Estimates(answers, found, masker, seed)
        sizes[masker] = estimates.size
        values[masker] = {key: estimates.of(own) for key, own in found.outcomes.items()}
    columns = [f"{name}{end}" for name in MEASURES for end in ("", "_low", "_high")]
    whole = Table("misperceptions", "", ["system", "training", "noise", "N", *columns])
    for key in found.outcomes:
        for masker in maskers:
            figures = [figure for own in values[masker][key] for figure in _with_interval(own)]
            whole.add(*key, masker, sizes[masker], *figures)
    whole.write(out)
    _first_answers(answers, found).write(out)

    header = ["system", "training", "first", "first five", "log likelihood"]
    title = f"How often a system names the listeners' commonest answer to {sizes[ALL]} stimuli"
    overall = Table("misperceptions_overall", title, header, left=2)
    overall.rows = [[*key, *_cells(own)] for key, own in values[ALL].items()]
    overall.notes = [
        "first, first five: the percentage of stimuli for which it is among these answers.",
        "log likelihood: of all listeners' answers, in nats per answer. Higher is better.",
        "The baselines in the first three rows hear nothing. Two are told the word that was said.",
        "95% intervals resample the words of each talker.",
    ]
    by_masker = Table("misperceptions_by_masker", "By masker", ["masker", *header], left=3)
    by_masker.rows = [
        [m, *key, *_cells(own)] for m in maskers[1:] for key, own in values[m].items()
    ]
    gains = Table(
        "perceptual_gains", "The gain from training on listeners' answers", header, left=2
    )
    for (system, training), own in values[ALL].items():
        if training not in ("", NOTHING) and (system, NOTHING) in values[ALL]:
            gains.add(system, training, *_cells(own - values[ALL][system, NOTHING]))
    gains.notes = [
        "Each figure is the difference from the same system without such training, with a paired "
        "interval.",
        "labels: our models are trained on the commonest answers in place of the words said.",
        f"{PERCEPTUAL}: the scores are also weighted to fit the answers to other talkers.",
    ]
    systems = [key for key in found.outcomes if key[1]]
    best = max(systems, key=lambda key: values[ALL][key][0, 0])
    text = [
        "Each stimulus is a word in noise that many listeners misheard in the same way. A system "
        "hears it without having been trained on its talker, and ranks a vocabulary of "
        f"{len(answers.index.terms)} words. It is right if it mishears as most listeners did."
    ]
    with styled():
        canvas = Canvas(out / "sections" / FIGURES, False)
        picture = _masker_figure(canvas, values)
        phones = _phone_section(canvas, answers, found, systems, best)
    tables = [overall, gains] if gains.rows else [overall]
    first = Addition("Misperceptions", text, [picture], tables, [by_masker], printed=True)
    first.answer = _answer(values[ALL], best, sizes[ALL])
    write_additions(out / "sections", [first, phones])


def _answer(values: dict[Key, np.ndarray], best: Key, size: int) -> list[str]:
    """Say how often the best system agrees with the listeners, and what it gained from them."""

    def estimate(resampled: np.ndarray, unit: str) -> str:
        value, low, high = map(in_prose, _with_interval(resampled))
        return f"{value}{unit} (95% interval {low} to {high})"

    baseline = max((key for key in values if not key[1]), key=lambda key: values[key][0, 0])
    sentences = [
        f"'{_title(best)}' mishears most as people do: its first answer is the listeners' "
        f"commonest for {estimate(values[best][0], f'% of {size} stimuli')}.",
        f"Its lead over the best baseline, '{baseline[0]}', is "
        f"{estimate(values[best][0] - values[baseline][0], ' points')}.",
    ]
    if best[1] != NOTHING and (plain := (best[0], NOTHING)) in values:
        gain = estimate(values[best][0] - values[plain][0], " points")
        sentences.append(f"Training on the answers to other talkers gains it {gain}.")
    return sentences


def _first_answers(answers: Answers, found: Evaluation) -> Table:
    """Return each stimulus with its commonest answer in the vocabulary, and each system's first."""
    terms, names = np.array(answers.index.terms), np.array(list(answers.row_of))
    commonest = terms[answers.counts[found.rows].argmax(axis=1)]
    known = (own[found.rows] for own in (names, answers.masker, answers.text))
    systems = {_title(key): terms[own.first] for key, own in found.outcomes.items() if key[1]}
    table = Table("first_answers", "", ["utterance", "noise", "said", "listeners", *systems])
    table.rows = np.array([*known, commonest, *systems.values()]).T.tolist()
    return table


def _masker_figure(canvas: Canvas, values: dict[str, dict[Key, np.ndarray]]) -> Picture:
    keys = list(values[ALL])
    figure, all_axes = panels(len(values), (4.5, 0.9 + 0.22 * len(keys)))
    for axes, (masker, own) in zip(all_axes, values.items(), strict=True):
        for place, key in enumerate(keys):
            value, low, high = _with_interval(own[key][0])
            colour = canvas.style(key[0])["color"] if key[1] else "#808080"
            axes.plot([low, high], [place, place], color=colour)
            axes.plot(value, place, "o", color=colour)
        axes.set_yticks(range(len(keys)), list(map(_title, keys)))
        axes.set(title="all maskers" if masker == ALL else masker, ylim=(len(keys) - 0.5, -0.5))
        axes.set_xlim(0, 1 + max(v[0].max() for own in values.values() for v in own.values()))
        axes.set_xlabel("First answer is the listeners' commonest (%)")
        axes.grid(axis="x")
    caption = (
        "How often each system's first answer is the one that most listeners gave, with 95% "
        "intervals. Grey rows are baselines that hear nothing. SSN is speech-shaped noise, BAB4 "
        "four-talker babble, and BMN3 noise that is modulated by three-talker babble."
    )
    return canvas.save(figure, "misperceptions", caption)


def phone_confusions(
    answers: Answers, said: np.ndarray, answered: np.ndarray, weights: np.ndarray
) -> Confusions:
    """Align the phones of each pair of words, and count what became of each phone said."""
    known = said != OUTSIDE
    refs, hyps = ([answers.phones(w) for w in own[known]] for own in (said, answered))
    edits = Edits.between(refs, hyps)
    symbols, counts = [*edits.words, DELETED], Confusions()
    for pairs, weight in zip(edits.pairs, weights[known].tolist(), strict=True):
        for ref, hyp in pairs.tolist():
            if ref >= 0:
                counts[symbols[ref], symbols[hyp]] += int(weight)
    return counts


def _matrix(counts: Confusions, phones: Sequence[str]) -> np.ndarray:
    """Return percentages (phones, phones + 1). The last column has all other outcomes."""
    place, matrix = {p: n for n, p in enumerate(phones)}, np.zeros((len(phones), len(phones) + 1))
    for (ref, hyp), count in counts.items():
        if ref in place:
            matrix[place[ref], place.get(hyp, -1)] += count
    return percentages(matrix)


def _phone_section(
    canvas: Canvas, answers: Answers, found: Evaluation, systems: list[Key], best: Key
) -> Addition:
    said, heard = answers.said[found.rows], answers.counts[found.rows].tocoo()
    counts = {"listeners": phone_confusions(answers, said[heard.row], heard.col, heard.data)}
    for key in systems:
        first = found.outcomes[key].first
        counts[_title(key)] = phone_confusions(answers, said, first, np.ones(len(said)))
    phones = answers.index.phones
    outcomes, matrices = [*phones, DELETED], {n: _matrix(own, phones) for n, own in counts.items()}

    title = "The listeners' commonest phone confusions, in percent of each phone said"
    commonest = Table("phone_confusions", title, ["said", "answered", *counts], left=2)
    errors = [pair for pair, _ in counts["listeners"].most_common() if pair[0] != pair[1]]
    for ref, hyp in errors[:LISTED_CONFUSIONS]:
        cell = phones.index(ref), outcomes.index(hyp)
        commonest.add(ref, hyp, *(float(matrix[cell]) for matrix in matrices.values()))
    commonest.notes = [f"{DELETED} means that the answer has no phone in its place."]

    header = ["responder", "phones kept", "correlation"]
    agreement = Table("phone_agreement", "Agreement with the listeners", header, left=1)
    agreement.digits = {"correlation": 2}
    substitutions = [(ref, hyp) for ref in phones for hyp in phones if ref != hyp]
    people = [counts["listeners"][pair] for pair in substitutions]
    for name, own in counts.items():
        kept = 100 * sum(own[phone, phone] for phone in phones) / max(own.total(), 1)
        with np.errstate(invalid="ignore", divide="ignore"):
            likeness = np.corrcoef(people, [own[pair] for pair in substitutions])[0, 1]
        agreement.add(name, kept, np.nan if name == "listeners" else float(likeness))
    agreement.notes = [
        "phones kept: the percentage of the phones said that are in the answer.",
        "correlation: with the listeners, of the number of times that each phone replaces another.",
    ]

    vowels = [phone for phone in phones if phone[0] in "AEIOU"]  # as in CMUdict
    kinds = {"consonants": [phone for phone in phones if phone not in vowels], "vowels": vowels}
    sides = [
        Choice(
            name, [HeatMap(k, own, _matrix(counts[name], own)) for k, own in kinds.items() if own]
        )
        for name in ("listeners", _title(best))
    ]
    caption = (
        "What became of each phone that was said, in percent: in all listeners' answers on the "
        "left, and in the best system's first answers on the right. 'other' is a lost phone, or a "
        "vowel for a consonant and the reverse."
    )
    text = ["Each answer is aligned with the word that was said, by their phones in the lexicon."]
    picture = drawn(canvas, "phone_confusions", caption, sides, shown=True)
    return Addition("Phone confusions", text, [picture], [agreement, commonest])
