"""The listings of an alignment, in the formats that Kaldi's and icefall's users know."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from icefall_ext.scoring.counts import error_rate
from icefall_ext.scoring.edits import GAP, Edits

Pair = tuple[int, int]


def wer_line(counts: np.ndarray) -> str:
    """Return Kaldi's %WER line for counts (utterances, 4)."""
    words, substituted, deleted, inserted = totals = counts.sum(axis=0)
    return (
        f"%WER {error_rate(totals):.2f} [ {totals[1:].sum()} / {words}, "
        f"{inserted} ins, {deleted} del, {substituted} sub ]"
    )


def _kind(ref: int, hyp: int) -> str:
    return "I" if ref == GAP else "D" if hyp == GAP else "C" if ref == hyp else "S"


class Listings:
    """Each public method yields the lines of the file that has its name."""

    def __init__(self, ids: Sequence[str], speakers: Sequence[str], edits: Edits) -> None:
        self._ids, self._speakers = ids, speakers
        self._words = [*edits.words, "***"]  # The last one is for GAP.
        self.counts = edits.counts
        pairs: list[Pair] = list(zip(*edits.pairs.values.T.tolist(), strict=True))
        self._pairs = [pairs[a:b] for a, b in pairwise(edits.pairs.offsets.tolist())]
        self._tally = Counter(pairs)

    @cached_property
    def _forms(self) -> dict[Pair, tuple[str, str, str, str]]:
        """Each pair's text in the rows ref, hyp and op of per_utt, and its text in errs."""
        forms = {}
        for pair in self._tally:
            ref, hyp, kind = self._words[pair[0]], self._words[pair[1]], _kind(*pair)
            width = max(len(ref), len(hyp))
            short = ["*" if number == GAP else self._words[number] for number in pair]
            change = ref if kind == "C" else f"({short[0]}->{short[1]})"
            forms[pair] = (ref.center(width), hyp.center(width), kind.center(width), change)
        return forms

    def wer(self) -> Iterator[str]:
        wrong, total = np.count_nonzero(self.counts[:, 1:].any(axis=1)), len(self.counts)
        yield wer_line(self.counts)
        yield f"%SER {100 * wrong / total:.2f} [ {wrong} / {total} ]"
        yield f"Scored {total} sentences, 0 not present in hyp."

    def per_utt(self) -> Iterator[str]:
        forms = self._forms
        for name, pairs, (n, s, d, i) in zip(
            self._ids, self._pairs, self.counts.tolist(), strict=True
        ):
            columns = zip(*map(forms.__getitem__, pairs), strict=True) if pairs else [()] * 4
            ref, hyp, kinds, _ = map("  ".join, columns)
            yield (
                f"{name} ref  {ref}\n{name} hyp  {hyp}\n{name} op   {kinds}\n"
                f"{name} #csid {n - s - d} {s} {i} {d}"
            )

    def per_spk(self) -> Iterator[str]:
        names, member = np.unique(self._speakers, return_inverse=True)
        n, s, d, i = self.counts.T
        columns = [np.ones_like(n), n, n - s - d, s, i, d, s + i + d, s + i + d > 0]
        table = np.column_stack([np.bincount(member, column) for column in columns]).astype(int)
        width = max(7, *map(len, names))
        heads = ("#SENT", "#WORD", "Corr", "Sub", "Ins", "Del", "Err", "S.Err")
        yield f"{'SPEAKER':<{width}}   id" + "".join(f"{head:>10}" for head in heads)
        for name, row in zip([*names, "SUM"], [*table, table.sum(axis=0)], strict=True):
            rates = 100 * row[2:] / np.maximum([*[row[1]] * 5, row[0]], 1)
            yield f"{name:<{width}}  raw" + "".join(f"{value:>10}" for value in row)
            yield f"{name:<{width}}  sys{row[0]:>10}{row[1]:>10}" + "".join(
                f"{r:>10.2f}" for r in rates
            )

    def _ranked(self, kind: str) -> list[tuple[int, str, str]]:
        rows = [
            (count, self._words[ref], self._words[hyp])
            for (ref, hyp), count in self._tally.items()
            if _kind(ref, hyp) == kind
        ]
        return sorted(rows, key=lambda row: (-row[0], row[1:]))

    def ops(self) -> Iterator[str]:
        width = max(map(len, self._words))
        for name in ("correct", "deletion", "insertion", "substitution"):
            for count, ref, hyp in self._ranked(name[0].upper()):
                yield f"{name:<13} {ref:>{width}} {hyp:>{width}} {count:>7}"

    def recogs(self) -> Iterator[str]:
        words = list(map(repr, self._words))
        for name, pairs in zip(self._ids, self._pairs, strict=True):
            ref = ", ".join([words[number] for number, _ in pairs if number != GAP])
            hyp = ", ".join([words[number] for _, number in pairs if number != GAP])
            yield f"{name}:\tref=[{ref}]\n{name}:\thyp=[{hyp}]"

    def errs(self) -> Iterator[str]:
        n, s, d, i = totals = self.counts.sum(axis=0)
        yield f"%WER = {error_rate(totals):.2f}"
        yield (
            f"Errors: {i} insertions, {d} deletions, {s} substitutions, "
            f"over {n} reference words ({n - s - d} correct)"
        )
        yield "\nPER-UTT DETAILS: corr or (ref->hyp)"
        for name, pairs in zip(self._ids, self._pairs, strict=True):
            yield f"{name}:\t{' '.join([self._forms[pair][3] for pair in pairs])}"
        yield "\nSUBSTITUTIONS: count ref -> hyp"
        yield from (f"{count}   {ref} -> {hyp}" for count, ref, hyp in self._ranked("S"))
        yield "\nDELETIONS: count ref"
        yield from (f"{count}   {ref}" for count, ref, _ in self._ranked("D"))
        yield "\nINSERTIONS: count hyp"
        yield from (f"{count}   {hyp}" for count, _, hyp in self._ranked("I"))
        yield "\nPER-WORD STATS: word  corr tot_errs count_in_ref count_in_hyp"
        table = np.zeros((len(self._words), 4), int)
        for (a, b), count in self._tally.items():
            table[a] += (count, 0, count, count) if a == b else (0, count, count, 0)
            table[b] += (0, 0, 0, 0) if a == b else (0, count, 0, count)
        for number in np.argsort(-table[:-1, 1], kind="stable"):
            yield f"{self._words[number]}   {' '.join(map(str, table[number]))}"
