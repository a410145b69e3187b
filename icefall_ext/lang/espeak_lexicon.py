"""Pronounce words with eSpeak NG, in its own phones or in those of a lexicon.

How its phonemes are written in a lexicon's phones is learned from that lexicon's words.
"""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from icefall_ext.data.espeak import synthesiser
from icefall_ext.lang.dictionary import Entry
from icefall_ext.lang.pronunciations import without_stress
from icefall_ext.pipeline.errors import UserError

Phones = tuple[str, ...]
MOST_EXAMPLES = 5000
PASSES = 3
# The prior probability that one of eSpeak NG's phonemes stands for 0, 1, 2 or 3 phones.
WIDTHS = (0.05, 0.89, 0.05, 0.01)


def pronounce(words: Sequence[str], language: str, lexicon: Sequence[Entry] = ()) -> list[Entry]:
    """Return an entry for each word that can be spoken. A tag such as [noise] cannot."""
    with synthesiser(0) as espeak:
        if not espeak.speaks(language):
            raise UserError(
                f"--espeak: eSpeak NG has no language '{language}'. Give one such as de or en-us."
            )

        def say(word: str) -> Phones:
            # In capitals, a word might be spelled out.
            is_tag = re.fullmatch(r"<.*>|\[.*\]", word)
            return () if is_tag else tuple(espeak.phonemes(word.lower().replace("[[", "")))

        spoken = {word: say(word) for word in words}
        known = [entry for entry in lexicon if any(map(str.isalpha, entry.word))] if words else []
        examples = random.Random(0).sample(known, min(len(known), MOST_EXAMPLES))
        pairs = [(phonemes, entry.phones) for entry in examples if (phonemes := say(entry.word))]
    convert = Conversion(pairs) if pairs else without_stress
    return [Entry(w, 1.0, phones) for w in words if (phones := tuple(convert(spoken[w])))]


def _keys(phonemes: Phones, place: int) -> list[Phones]:
    """Return what a phoneme's conversion may depend on, from the most telling to the least."""
    own, after = phonemes[place], "".join(without_stress(phonemes[place + 1 : place + 2]))
    bare = "".join(without_stress([own]))
    return [(own, after), (own,), ("bare", bare, ""), ("letter", bare[:1], "")]


class Conversion:
    """This aligns pairs of pronunciations by Viterbi training, and keeps the usual counterparts."""

    def __init__(self, pairs: Sequence[tuple[Phones, Phones]]) -> None:
        self._alphabet = len({phone for _, phones in pairs for phone in phones})
        self._counts: dict[Phones, Counter[Phones]] = defaultdict(Counter)
        aligned: list[tuple[Phones, Sequence[Phones]]]
        aligned = [(a, [(phone,) for phone in b]) for a, b in pairs if len(a) == len(b)]
        for _ in range(PASSES):
            self._count(aligned)
            aligned = [(a, chunks) for a, b in pairs if (chunks := self._align(a, b))]
        self._count(aligned)

    def _count(self, aligned: Sequence[tuple[Phones, Sequence[Phones]]]) -> None:
        self._counts.clear()
        for phonemes, chunks in aligned:
            for place, chunk in enumerate(chunks):
                for key in _keys(phonemes, place):
                    self._counts[key][chunk] += 1

    def _align(self, phonemes: Phones, phones: Phones) -> Sequence[Phones]:
        """Return the phones that each phoneme stands for, or nothing if there are too many."""
        paths: dict[int, tuple[float, tuple[Phones, ...]]] = {0: (0.0, ())}  # by phones used
        for phoneme in phonemes:
            seen, longer = self._counts[phoneme,], dict[int, tuple[float, tuple[Phones, ...]]]()
            for used, (cost, chunks) in paths.items():
                for width, prior in enumerate(WIDTHS[: len(phones) - used + 1]):
                    chunk = phones[used : used + width]
                    total = cost - math.log(seen.get(chunk, 0) + prior / self._alphabet**width)
                    if total < longer.get(used + width, (math.inf,))[0]:
                        longer[used + width] = total, (*chunks, chunk)
            paths = longer
        return paths.get(len(phones), (0.0, ()))[1]

    def __call__(self, phonemes: Phones) -> Iterator[str]:
        """Yield the lexicon's phones. A sound like none of its words' keeps eSpeak NG's name."""
        for place, phoneme in enumerate(phonemes):
            in_context, *alone = (self._counts[key] for key in _keys(phonemes, place))
            seen = in_context if in_context.total() > 2 else next(filter(None, alone), None)
            yield from seen.most_common(1)[0][0] if seen else without_stress([phoneme])
