"""Respell a lexicon's words as whole-word units, or as sentencepiece's subwords."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

from icefall_ext.data.task_files import write_dictionary
from icefall_ext.lang.lang_dir import Lang

USUAL_SIZE = 500
Speller = Callable[[str], list[str]]


def whole_word(word: str) -> list[str]:
    return [word]


def subword_speller(running_words: Sequence[str], lang: Lang, size: int, out: Path) -> Speller:
    """Learn a byte-pair encoding of at most ``size`` pieces, and return its encoder.

    The size is raised where the letters alone need more. The model is written as ``bpe.model``.
    """
    import sentencepiece

    silent = set(lang.silent_words)
    letters = sorted({letter for word in set(lang.word_ids) - silent for letter in word})
    words = [word for word in running_words if word in lang.word_ids and word not in silent]
    least = len(letters) + 2  # with the mark of a word's start, and the unknown piece
    stream = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*words, *letters]),
        model_writer=stream,
        model_type="bpe",
        vocab_size=max(size or min(least + len(set(words)), USUAL_SIZE), least),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        bos_id=-1,
        eos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    (out / "bpe.model").write_bytes(stream.getvalue())
    model = sentencepiece.SentencePieceProcessor(model_proto=stream.getvalue())
    return lambda word: list(model.encode(word, out_type=str))


def write_respelled(lang: Lang, spell: Speller, directory: Path) -> None:
    """Write the respelled lexicon as a dictionary directory. Silent words keep their phones."""
    silent = set(lang.silent_words)
    pauses = [(entry.word, entry.phones) for entry in lang.entries if entry.word in silent]
    # In brackets, a piece that looks like a silence phone or one of Kaldi's symbols is neither.
    spoken = [(w, [f"[{unit}]" for unit in spell(w)]) for w in lang.word_ids if w not in silent]
    optional = [lang.optional_silence] if lang.optional_silence else []
    write_dictionary(directory, [*pauses, *spoken], lang.topology.silence, optional)
