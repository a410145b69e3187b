"""Stage 1 writes the stimuli, the two training sets, a fold for each talker, and the vocabulary."""

import random
from dataclasses import replace
from pathlib import Path

from icefall_ext.corpora.english_ccc.corpus import each_word_once
from icefall_ext.corpora.english_ccc.terms import CLEAN_CHANNEL
from icefall_ext.corpora.misperceptions.corpus import ANSWER_COLUMNS, HEARD, SAID
from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.folds import apart
from icefall_ext.data.task_files import write_dictionary
from icefall_ext.data.tokens import Token
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.pronunciations import phones_of, read_pronunciations
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.tables import read_rows


def write_task(
    tokens: list[Token], out: Path, answers: Path, lexicon: Path, tested: int, seed: int
) -> None:
    """Write the files that prepare-misperceptions lists. ``tested`` is 0 for all stimuli."""
    known = {word.lower(): prons for word, prons in read_pronunciations(lexicon, True).items()}
    rows = read_rows(answers, ANSWER_COLUMNS)
    words = sorted({row[name] for row in rows for name in ("presented", "response")} & known.keys())
    counts = [(int(row["count"]), row["response"] in known) for row in rows]
    lacking = sum(n for n, is_known in counts if not is_known) / sum(n for n, _ in counts)
    if lacking > 0.5:
        raise UserError(f"{lexicon} lacks {lacking:.0%} of the answers. Give an English lexicon.")
    console.say(f"  {len(words)} words. The lexicon lacks {lacking:.1%} of the answers.")

    stimuli = [token.utterance for token in tokens]
    write_data_dir(out / "all", stimuli)
    commonest = {row["utterance"]: row["response"] for row in reversed(rows)}
    relabelled = [replace(u, text=commonest[u.id]) for u in stimuli]
    clean = [_without_masker(token) for token in each_word_once(tokens)]
    for name, noisy in ((SAID, stimuli), (HEARD, relabelled)):
        write_data_dir(out / f"all_{name}", [u for u in noisy + clean if u.text in known])

    talkers = sorted({u.speaker for u in stimuli})
    for talker in talkers:
        train, test = apart(stimuli, {talker})
        random.Random(seed).shuffle(test)  # A larger sample holds every smaller one.
        test = sorted(test[: -(-tested // len(talkers)) or None], key=lambda u: u.id)
        write_data_dir(out / "split" / talker / "train", train)
        write_data_dir(out / "split" / talker / "test", test)
    write_lines(out / "split/folds", talkers)

    write_dictionary(out / "local/dict", [(w, phones) for w in words for phones in known[w]])
    write_lines(out / "local/dict/nonsilence_phones.txt", phones_of(known, words))
    write_lines(out / "local/words.txt", words)


def _without_masker(token: Token) -> Utterance:
    """Return the clean word, from which a flat start finds its alignments."""
    word = token.cut_to_speech().utterance
    conditions = {"source_id": word.id}
    return replace(word, id=f"{word.id}-clean", channel=CLEAN_CHANNEL, conditions=conditions)
