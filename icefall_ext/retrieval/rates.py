"""The ranks of the spoken terms in a test set, and the rates at which they were found."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from icefall_ext.analysis.table import Table, rounded
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.sheets import write_sheet
from icefall_ext.pipeline.tables import Row, read_rows
from icefall_ext.report.additions import Addition
from icefall_ext.report.published import published_notes
from icefall_ext.retrieval.options import LISTED, RANKS
from icefall_ext.retrieval.ranking import Hit
from icefall_ext.scoring.counts import Counts, Key

COLUMNS = ("system", "method", "terms", "utterance", "speaker", "words", "said", "rank", "first")


def write_ranks(
    out: Path,
    system: str,
    terms: int,
    utterances: Sequence[Utterance],
    trained: set[str] | None,
    found: Mapping[str, Sequence[Sequence[Hit]]],
) -> None:
    """Write ranks.tsv. A term that is not among the hits has no rank.

    ``trained`` has the words of the training data, if those are known.
    """
    rows = []
    for method, lists in found.items():
        for u, hits in zip(utterances, lists, strict=True):
            ref, listed = " ".join(u.words), [hit.term for hit in hits]
            kind = "" if trained is None else "heard" if trained.issuperset(u.words) else "new"
            rank = listed.index(ref) + 1 if ref in listed else ""
            rows.append([system, method, terms, u.id, u.speaker, kind, ref, rank, *listed[:1]])
    write_sheet(out / RANKS, COLUMNS, rows)


def _rates(rows: Sequence[Row], seed: int) -> list[float]:
    """Return the percentages ranked first and ranked within LISTED, each with its interval."""
    keys = [Key("", "", row["speaker"], row["utterance"]) for row in rows]
    ranks = [int(row["rank"] or LISTED + 1) for row in rows]
    figures: list[float] = []
    for most in (1, LISTED):
        # A query is one word, and a miss is its substitution.
        counts = Counts.gather(keys, np.array([[1, rank > most, 0, 0] for rank in ranks]))
        figures += counts.accuracy_with_interval(seed)
    return figures


def retrieval_section(
    folders: Sequence[Path], corpus: CorpusFacts, seed: int, out: Path
) -> Addition:
    """Return the report's section, with folds pooled, and write retrieval.tsv into ``out``."""
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for folder in folders:
        for row in read_rows(folder / RANKS, COLUMNS[:5]):
            groups[row["system"], row["method"], row["terms"]].append(row)
    tops = [f"top{n}{end}" for n in (1, LISTED) for end in ("", "_low", "_high")]
    whole = Table("retrieval", "", [*COLUMNS[:3], "words", "N", *tops])
    title = "Spoken terms found, in percent"
    header = [*COLUMNS[:3], "N", *tops[:4], "top1_heard", "top1_new"]
    shown = Table("retrieval_rates", title, header, left=2)
    speakers = sorted({row["speaker"] for rows in groups.values() for row in rows})
    header = [*COLUMNS[:2], *speakers]
    by_speaker = Table("retrieval_by_speaker", "Top 1 by speaker", header, left=2)
    for names, rows in groups.items():
        parts = {kind: [row for row in rows if row["words"] == kind] for kind in ("heard", "new")}
        parts = {kind: own for kind, own in {"all": rows, **parts}.items() if own}
        rates = {kind: _rates(own, seed) for kind, own in parts.items()}
        whole.rows += [[*names, kind, len(parts[kind]), *rates[kind]] for kind in parts]
        firsts = (rates.get(kind, [np.nan])[0] for kind in ("heard", "new"))
        shown.add(*names, len(rows), *rates["all"][:4], *firsts)
        hits = ([row["rank"] == "1" for row in rows if row["speaker"] == one] for one in speakers)
        by_speaker.add(*names[:2], *(100 * sum(own) / len(own) if own else np.nan for own in hits))
    shown.notes = [
        f"Top1 is how often the spoken term was ranked first, and top{LISTED} how often "
        f"among the first {LISTED}. 'Heard' words occur in the training data, from other talkers, "
        "and 'new' ones do not. The method is how the index is searched for the recognised phones."
    ]
    by_speaker.notes = ["How often each speaker's term was ranked first, in percent."]
    best = max(shown.where(), key=lambda row: row["top1"])
    first, low, high = (rounded(best[name]) for name in tops[:3])
    answer = (
        f"{best['system']} with the method {best['method']} is best: it ranks the "
        f"spoken term first among {best['terms']} in {first}% of {best['N']} queries "
        f"(95% interval {low} to {high})."
    )
    shown.notes += published_notes(corpus, "retrieval")
    whole.marked(corpus.synthetic).write(out)
    return Addition("Retrieval", tables=[shown], folded=[by_speaker], printed=True, answer=[answer])
