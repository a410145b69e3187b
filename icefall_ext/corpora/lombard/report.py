"""The Lombard recipe's own sections of the report."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from icefall_ext.analysis.reading import read_trials
from icefall_ext.analysis.table import Table
from icefall_ext.corpora.lombard.styles import by_system_and_style, class_tables, confusion_tests
from icefall_ext.corpora.lombard.target_figure import Target, target_figure, targets_of
from icefall_ext.corpora.lombard.words import CLASS_OF, NORMAL, STYLES
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.features.dataset import Dataset
from icefall_ext.models.options import model_files
from icefall_ext.models.structure import read_model_files, structure_of
from icefall_ext.models.templates.model import Templates
from icefall_ext.models.templates.options import TEMPLATES, files_of
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report.additions import Addition, write_additions
from icefall_ext.report.canvas import Canvas, styled
from icefall_ext.report.files import FIGURES
from icefall_ext.report.results import Result, read_results
from icefall_ext.scoring.counts import Counts, pooled_error_rate
from icefall_ext.scoring.trials import TRIALS

SIGNIFICANT = 0.05
# By our system: its name in the paper, its errors there, and its parameters for a word of 0.5 s.
PAPER = {
    row["system"]: row.cells
    for row in read_rows(Path(__file__).with_name("published_systems.tsv"), ["system"])
}


def write_lombard_sections(
    data: Path,
    decode_dirs: Sequence[Path],
    tokens: Path | None,
    words: Sequence[str],
    seed: int,
    out: Path,
) -> None:
    """Write the tables of styles, vowel classes and model sizes, and the figure of targets."""
    corpus, results = CorpusFacts.read(data), read_results(decode_dirs)
    trial_files = [path / TRIALS for path in decode_dirs]
    groups = by_system_and_style(read_trials([path for path in trial_files if path.exists()]))
    shares, matrix = class_tables(groups, CLASS_OF)
    tests = confusion_tests(groups)
    significant = replace(
        tests,
        name="confusions_by_style",
        title=f"Confusions that differ between the styles, at p < {SIGNIFICANT}",
        rows=[row for row in tests.rows if row[-1] < SIGNIFICANT],
    )
    pairs = (
        "A pair is a speaker's equally numbered repetition of a word in the two styles. The counts "
        "are of pairs in which the word got that answer in only one style."
    )
    sections = [
        Addition("Styles", tables=[_error_table(results, corpus, seed)], printed=True),
        Addition("Vowel classes", tables=[shares], folded=[matrix]),
        Addition("Confusions by style", [pairs], tables=[significant], folded=[tests]),
        Addition("Size", tables=[_size_table(results)]),
    ]
    if tokens and (prototypes := dict(_prototypes(decode_dirs, tokens, words))):
        with styled():
            picture = target_figure(Canvas(out / FIGURES, corpus.synthetic), prototypes)
        table = Table(
            "targets", "The targets, with times in seconds", ["prototype", *Target._fields]
        )
        table.rows = [(" ".join(n.split()), *t) for n, own in prototypes.items() for t in own]
        table.notes.append("Each row is a triangle of the figure, from left to right.")
        table.digits = dict.fromkeys(Target._fields, 2)
        sections.append(Addition("Phoneme targets", pictures=[picture], folded=[table]))
    write_additions(out, sections)


def _error_table(results: Sequence[Result], corpus: CorpusFacts, seed: int) -> Table:
    tested = {test for result in results for test, _ in result.counts.conditions}
    styles = [style for style in STYLES if style in tested]
    header = ["system", "in the paper", *(style.replace("_", " ") for style in styles)]
    table = Table("styles", "Word errors in percent, with 95% intervals", header, left=2)
    table.notes.append(
        "Every system was trained on normal speech only. The Lombard style is how people speak in "
        "noise, and the paper is that of Applebaum, Hanson and Morin."
    )
    if corpus.published_counts:
        header += ["paper:\nnormal", "paper:\nLombard"]
        table.notes.append(
            "paper: table 3 of Applebaum, Hanson and Morin, on their own recordings of isolated "
            "words and real Lombard speech."
        )
    for result in results:
        row = [result.system, _in_paper(result, "name")]
        row += [_errors(result.counts.where("test", style), seed) for style in styles]
        if corpus.published_counts:
            row += [_in_paper(result, "normal_errors"), _in_paper(result, "lombard_errors")]
        table.add(*row)
    return table


def _in_paper(result: Result, column: str) -> str:
    """Return the paper's entry for one of our systems, or '' if the paper has no such system."""
    return PAPER.get(result.system, {}).get(column, "")


def _errors(counts: Counts, seed: int) -> str:
    if not counts.keys:
        return ""
    low, high = counts.interval(pooled_error_rate, seed)
    return f"{100 - counts.accuracy:.1f} ({low:.1f} to {high:.1f})"


def _has_templates(model: Path) -> bool:
    return files_of(model, TEMPLATES)[0].exists()


def _parameters(model: Path) -> tuple[float, float]:
    """Return the mean number of parameters of one word, and the number that all share.

    Both are NaN for a system whose model is not one of ours.
    """
    if _has_templates(model):
        templates = Templates.read(model)
        shared = templates.phonemes.weights.size + templates.phonemes.biases.size
        return float(templates.parameters.mean()), shared
    if not all(path.exists() for path in model_files(model)):
        return math.nan, math.nan
    stored, arrays = read_model_files(model)
    numbers = sum(a.size for n, a in arrays.items() if a.dtype.kind == "f" and n != "transitions")
    if stored["kind"] != "discrete":
        return math.nan, numbers
    topology = structure_of(stored, arrays)[0]
    own = topology.sizes[~topology.is_silence] * arrays["log_probabilities"][..., 0].size
    return float(own.mean()), numbers - int(own.sum())


def _size_table(results: Sequence[Result]) -> Table:
    header = ["system", "per word", "shared by all words", "paper: per word of 0.5 s"]
    note = (
        "How many numbers each system stores, without the HMMs' transitions. These are means over "
        "the words, and over the two halves of the speakers that train in turn."
    )
    digits = dict.fromkeys(header, 0)
    table = Table("parameters", "Parameters", header, notes=[note], digits=digits, left=1)
    for result in results:
        sizes = np.mean([_parameters(path.parent) for path in result.decode_dirs], axis=0)
        table.add(result.system, *sizes.tolist(), float(_in_paper(result, "parameters") or "nan"))
    return table


def _prototypes(
    decode_dirs: Sequence[Path], tokens: Path, words: Sequence[str]
) -> Iterator[tuple[str, list[Target]]]:
    """Yield the label and the targets of each word in each style.

    The normal style's come from the first model that has targets. Those of the other styles are
    trained in the same way on ``tokens``.
    """
    models = (Templates.read(path.parent) for path in decode_dirs if _has_templates(path.parent))
    if not (trained := next((model for model in models if model.tc), None)):
        return
    dataset = Dataset.read(tokens, Executor(1), need_text=True)
    dataset.require_kind(trained.phonemes.features, trained.phonemes.stored_dim, "the templates")
    for word in (word for word in words if word in trained.words):
        for style in STYLES:
            keep = [(u.text, u.field("style")) == (word, style) for u in dataset.utterances]
            model = trained
            if style != NORMAL:
                if not any(keep):
                    continue
                model = Templates.train(dataset.subset(keep), trained.phonemes, trained.options)
            if targets := list(targets_of(model, word)):
                yield (
                    "\n".join([*style.replace("lombard", "Lombard").split("_"), f"'{word}'"]),
                    targets,
                )
