"""The corpus's clean words as spoken queries, and the list of terms among which they are sought."""

import random
from pathlib import Path

from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.task_files import write_dictionary
from icefall_ext.data.tokens import Token
from icefall_ext.lang.pronunciations import phones_of, read_pronunciations
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.files import write_lines

CLEAN_CHANNEL = 0


def write_terms(tokens: list[Token], out: Path, lexicon: Path, terms: int, seed: int) -> None:
    """Write the manifest of the words that the lexicon has, and a list of ``terms`` words."""
    known = {word.lower(): prons for word, prons in read_pronunciations(lexicon, True).items()}
    spoken = {token.utterance.words[0] for token in tokens}
    words = sorted(spoken & known.keys())
    others = [word for word in known if word.isalpha() and word not in spoken]
    if not words:
        raise UserError(f"{lexicon} has none of the corpus's words.")
    if not len(words) <= terms <= len(words) + len(others):
        raise UserError(
            f"--terms must be from {len(words)}, the corpus's words, "
            f"to {len(words) + len(others)}, all those of {lexicon}."
        )
    if missing := sorted(spoken - known.keys()):
        console.warn(f"{lexicon} lacks these words, which are left out:{listing(missing)}")
    utterances = [t.cut_to_speech().utterance for t in tokens if t.utterance.text in known]
    for utterance in utterances:
        utterance.channel = CLEAN_CHANNEL
    write_data_dir(out / "all", utterances)
    rng = random.Random(seed)
    index = words + rng.sample(others, terms - len(words))
    rng.shuffle(index)  # Of terms with equal scores, the first in the list wins.
    write_dictionary(out / "local/dict", [(w, phones) for w in words for phones in known[w]])
    write_lines(out / "local/dict/nonsilence_phones.txt", phones_of(known, index))
    write_lines(out / "local/terms.txt", index)
    entries = (" ".join([word, *phones]) for word in sorted(index) for phones in known[word])
    write_lines(out / "local/lexicon.txt", entries)
