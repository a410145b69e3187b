"""The report's section on phone recognition."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from icefall_ext.analysis.names import with_unit
from icefall_ext.analysis.statistics import percentages
from icefall_ext.analysis.table import Table
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.models.options import HYPOTHESES
from icefall_ext.report.additions import Addition
from icefall_ext.report.canvas import Canvas, Picture, styled
from icefall_ext.report.files import FIGURES
from icefall_ext.report.heat_maps import HOW_TO_READ, Choice, HeatMap, drawn
from icefall_ext.report.published import published_notes
from icefall_ext.report.results import Result, label_columns, read_results
from icefall_ext.report.run_figures import name_of
from icefall_ext.scoring.counts import Counts, error_rate, pooled_error_rate
from icefall_ext.scoring.decode_dir import read_hypotheses
from icefall_ext.scoring.edits import Edits
from icefall_ext.scoring.options import data_of, loop_dir
from icefall_ext.scoring.phones import NOTHING, Confusions, confusions_of, read_merges

MOST_DRAWN = 80  # phones
Strings = tuple[list[list[str]], list[list[str]]]  # references and hypotheses


def _strings_by_snr(result: Result) -> dict[str, Strings]:
    found: dict[str, Strings] = {}
    for decode in result.decode_dirs:
        utterances = read_data_dir(data_of(decode))
        hypotheses = read_hypotheses(decode / HYPOTHESES, utterances)
        for utterance, hyp in zip(utterances, hypotheses, strict=True):
            refs, hyps = found.setdefault(utterance.snr, ([], []))
            refs.append(utterance.words)
            hyps.append(hyp)
    return found


def _gain(with_model: Counts, loop: Counts, seed: int) -> tuple[float, float, float]:
    """Return the n-gram model's gain in points of accuracy, with its paired interval."""
    saved = loop.values - with_model.values
    saved[:, 0] = loop.values[:, 0]
    paired = Counts(loop.keys, saved)
    return with_model.accuracy - loop.accuracy, *paired.interval(pooled_error_rate, seed)


def phone_section(
    decode_dirs: Sequence[Path], merge: Path | None, corpus: CorpusFacts, seed: int, out: Path
) -> Addition:
    """Return the section, and write phones.tsv, phone_confusions.tsv and a figure into ``out``."""
    results = read_results(decode_dirs)
    labels = label_columns(results)
    names = [*labels, "snr"]
    figures = ["N", "correct", "accuracy", "low", "high", "loop", "gain", "gain_low", "gain_high"]
    table = Table("phones", "Phone recognition in percent", names + figures, left=len(names))
    pairs = Table("phone_confusions", "Phone confusions", [*names, "said", "heard", "count"])
    ranked = []
    for result in results:
        loop = Counts.pooled([Counts.read(loop_dir(decode)) for decode in result.decode_dirs])
        for snr, strings in _strings_by_snr(result).items():
            counts = result.counts.where("snr", snr)
            confusions = confusions_of(Edits.between(*strings))
            totals, without = counts.values.sum(axis=0), loop.where("snr", snr)
            correct = 100 * (totals[0] - totals[1] - totals[2]) / totals[0]  # HResults' %Correct
            row = [*result.row(labels), snr, int(totals[0]), float(correct)]
            row += [*counts.accuracy_with_interval(seed), without.accuracy]
            row += _gain(counts, without, seed)
            if merge:
                merged = read_merges(merge, [phone for pair in confusions for phone in pair])
                refs, hyps = ([[merged.get(p, p) for p in one] for one in side] for side in strings)
                edits = Edits.between(refs, hyps)
                row.append(float(100 - error_rate(edits.counts.sum(axis=0))))
            table.add(*row)
            pairs.rows += [[*result.row(labels), snr, *p, n] for p, n in sorted(confusions.items())]
            ranked.append(
                (counts.accuracy, f"{name_of(result, results)}, {with_unit(snr)}", confusions)
            )
    table.notes = [
        "'Correct' forgives insertions, and 'accuracy' does not. 'Loop' is the accuracy without "
        "the phone n-gram model, and 'gain' is what that adds.",
        f"The 95% intervals resample {counts.unit}s.",
    ]
    if merge:
        table.header.append("merged")
        table.notes.append("'Merged' is the accuracy with the phones of conf/merge.txt merged.")
    table.notes += published_notes(corpus, "phones")
    for written in (table, pairs):
        written.marked(corpus.synthetic).write(out)
    _, title, confusions = max(ranked, key=lambda one: one[0])
    with styled():
        pictures = _matrix(Canvas(out / "sections" / FIGURES, corpus.synthetic), title, confusions)
    folded = [_commonest(title, confusions)]
    return Addition("Phones", pictures=pictures, tables=[table], folded=folded, printed=True)


def _commonest(title: str, confusions: Confusions) -> Table:
    errors = Counter({pair: count for pair, count in confusions.items() if pair[0] != pair[1]})
    rows = [[*pair, count] for pair, count in errors.most_common(50)]
    heading = f"The commonest errors of {title}"
    header, note = ["said", "heard", "count"], f"{NOTHING} stands for an insertion or a deletion."
    headings = {"said": "reference", "heard": "hypothesis"}
    return Table("commonest_phone_errors", heading, header, [*rows], [note], {}, 2, headings)


def _matrix(canvas: Canvas, title: str, confusions: Confusions) -> list[Picture]:
    phones = sorted({phone for pair in confusions for phone in pair} - {NOTHING})
    if len(phones) > MOST_DRAWN:
        return []
    counts = np.array([[confusions[ref, hyp] for hyp in [*phones, NOTHING]] for ref in phones])
    caption = f"What each phone was recognised as, by the best system. {HOW_TO_READ}"
    side = Choice(title, [HeatMap("phones", phones, percentages(counts), rest="deleted")])
    return [drawn(canvas, "phone_confusions", caption, [side], shown=True)]
