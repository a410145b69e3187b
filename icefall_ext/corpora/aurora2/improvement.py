"""Relative improvement: the share of the baseline's word errors that another system saves."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from icefall_ext.analysis.table import Table
from icefall_ext.corpora.aurora2.accuracy import HEADINGS, ROWS, SETS, error_rates, is_complete
from icefall_ext.data.facts import STAND_IN, CorpusFacts
from icefall_ext.data.utterance import file_name
from icefall_ext.pipeline.files import write_lines
from icefall_ext.report.results import Result, label_columns
from icefall_ext.scoring.bootstrap import percentile_interval, resamples

BASELINE = ["baseline", "wi007"]  # its system and features
BY_SET = -1, slice(-len(SETS), None)  # the averages over 0 to 20 dB, in an array of error rates
_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


@dataclass(frozen=True)
class Improvement:
    """The arrays are percentages (ROWS, HEADINGS), and NaN where the baseline makes no error."""

    result: Result
    wer: np.ndarray
    baseline_wer: np.ndarray
    low: np.ndarray  # of the 95% interval
    high: np.ndarray

    @property
    def relative(self) -> np.ndarray:
        return _relative(self.wer, self.baseline_wer)

    def by_set(self) -> Iterator[tuple[float, float, float]]:
        """Yield the relative improvement and its interval for A, B, C and all."""
        return zip(self.relative[BY_SET], self.low[BY_SET], self.high[BY_SET], strict=True)


def _relative(wer: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    return 100 * (1 - wer / np.where(baseline > 0, baseline, np.nan))


def improvements(results: Sequence[Result], seed: int) -> list[Improvement]:
    """Compare each result with the baseline of its training set, if both have the same tests."""
    complete = [result for result in results if is_complete(result.counts)]
    baselines = {r.train: r for r in complete if r.labels == [*BASELINE, r.train]}
    return [
        _compared(result, baseline, seed)
        for result in complete
        if (baseline := baselines.get(result.train, result)) is not result
        and baseline.counts.keys == result.counts.keys
    ]


def _compared(result: Result, baseline: Result, seed: int) -> Improvement:
    """The interval is paired: each resample draws the same speakers for both systems."""
    both = result.counts, baseline.counts
    units = [key.utterance or key.speaker for key in result.counts.keys]
    names, member = np.unique(units, return_inverse=True)
    values = np.concatenate(
        [
            _relative(*(error_rates(counts, counts.totals(draws[:, member])) for counts in both))
            for draws in resamples(np.ones(len(names), int), seed)
        ]
    )
    low, high = np.apply_along_axis(percentile_interval, 0, values)
    wer, baseline_wer = (error_rates(counts, counts.totals()) for counts in both)
    return Improvement(result, wer, baseline_wer, low, high)


def _shown(value: float) -> str:
    return f"{round(value, 1) + 0.0:.1f}" if np.isfinite(value) else ""


def _interval(low: float, high: float) -> str:
    return f"{_shown(low)} to {_shown(high)}" if np.isfinite(low) else ""


def _with_interval(value: float, low: float, high: float) -> str:
    return f"{_shown(value)} ({_interval(low, high)})" if np.isfinite(value) else ""


def noise_table(one: Improvement) -> Table:
    table = Table(
        name=file_name("_".join(["improvement", *one.result.labels])),
        title=f"{one.result.title}: relative improvement over the baseline in percent",
        header=["SNR", *HEADINGS, "95% interval"],
        left=1,
    )
    for snr, row, low, high in zip(ROWS, one.relative, one.low, one.high, strict=True):
        table.add(snr, *map(_shown, row), _interval(low[-1], high[-1]))
    table.add("95% from", *map(_shown, one.low[-1]), "")
    table.add("95% to", *map(_shown, one.high[-1]), "")
    return table


def summary_table(found: Sequence[Improvement]) -> Table:
    labels = label_columns([one.result for one in found])
    title = (
        "Relative improvement over the baseline on WI007, in percent over 0 to 20 dB. "
        f"Paired 95% intervals resample {found[0].result.counts.unit}s."
    )
    table = Table("improvement", title, [*labels, *SETS], left=len(labels))
    for one in found:
        table.add(*one.result.row(labels), *(_with_interval(*cell) for cell in one.by_set()))
    return table


def write_improvements(found: Sequence[Improvement], corpus: CorpusFacts, out: Path) -> None:
    """Write improvement.tsv and improvement.tex. A stand-in is marked as in results.tsv."""
    header = "system features process train set wer baseline_wer relative_improvement".split()
    table, mark = Table("improvement", "", header), f" ({STAND_IN})" if corpus.synthetic else ""
    for one in found:
        r, figures = one.result, (one.wer[BY_SET], one.baseline_wer[BY_SET], one.relative[BY_SET])
        for row in zip(SETS, *figures, strict=True):
            table.add(r.system, r.features + mark, r.process, r.train, *row)
    table.write(out)
    write_lines(out / "improvement.tex", _latex(found, corpus))


def _latex(found: Sequence[Improvement], corpus: CorpusFacts) -> Iterator[str]:
    """Yield a table that needs no LaTeX package."""
    source = "AURORA 2" if corpus.published_counts else "a corpus in the layout of AURORA 2"
    labels = [name for name in label_columns([one.result for one in found]) if name != "train"]
    width = len(labels) + 2 * len(SETS) + 1

    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def signed(text: str) -> str:
        return text.replace("-", "$-$")

    yield from (r"\begin{table*}", r"\centering")
    yield (
        rf"\caption{{Word error rate and relative improvement over the baseline, in percent over "
        rf"0 to 20~dB, on {f'a {STAND_IN}' if corpus.synthetic else source}. "
        rf"Paired 95\% intervals resample {found[0].result.counts.unit}s.}}"
    )
    yield rf"\begin{{tabular}}{{{'l' * len(labels)}{'r' * (width - len(labels))}}}"
    yield r"\hline"
    spans = r"\multicolumn{4}{c}{Word error rate}", r"\multicolumn{5}{c}{Relative improvement}"
    yield line(*[""] * len(labels), *spans)
    yield line(*map(str.capitalize, [*labels, *SETS, *SETS]), r"95\% interval")
    for train in dict.fromkeys(one.result.train for one in found):
        own = [one for one in found if one.result.train == train]
        yield r"\hline"
        yield line(rf"\multicolumn{{{width}}}{{l}}{{\emph{{Training: {_escaped(train)}}}}}")
        rates = (f"{wer:.2f}" for wer in own[0].baseline_wer[BY_SET])
        yield line(*BASELINE, *[""] * (len(labels) - 2), *rates, *[""] * (len(SETS) + 1))
        for one in own:
            yield line(
                *map(_escaped, one.result.row(labels)),
                *(f"{wer:.2f}" for wer in one.wer[BY_SET]),
                *(signed(_shown(value)) for value in one.relative[BY_SET]),
                signed(_interval(one.low[-1, -1], one.high[-1, -1])),
            )
    yield from (r"\hline", r"\end{tabular}", r"\end{table*}")


def _escaped(text: str) -> str:
    return re.sub(r"[\\~^_&%$#{}]", lambda match: _TEX.get(match[0], f"\\{match[0]}"), text)
