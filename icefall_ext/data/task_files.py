"""What stage 1 writes for a closed-set corpus: manifests, dictionaries, closed sets and labels."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from icefall_ext.data.ctm import write_ctm
from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.phone_labels import SILENCE
from icefall_ext.data.tokens import Token, utterances_by_part
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.tables import write_rows

# HTK's usual prototype: three states in a row, for silence too.
THREE_STATES = "hmm 3 0.6 <nonsilence> <silence>"
Pronunciation = tuple[str, Sequence[str]]  # a word and its phones


class Alternative(NamedTuple):
    """One answer in a closed set."""

    closed_set: str
    word: str
    response: str  # the word's middle phoneme

    def conditions(self, kind: str) -> dict[str, str]:
        """Return the conditions of a token that presents this alternative."""
        return {"closed_set": self.closed_set, "target": self.response, "kind": kind}


def write_parts(tokens: Sequence[Token], data: Path) -> None:
    """Write a data directory for each part of a corpus, such as train and test."""
    for part, utterances in utterances_by_part(tokens).items():
        write_data_dir(data / part, utterances)


def write_task(data: Path, tokens: Sequence[Token], alternatives: Iterable[Alternative]) -> None:
    """Write the data directories, local/closed_sets.tsv, and local/phones.ctm if labelled."""
    write_parts(tokens, data)
    (data / "local").mkdir(exist_ok=True)
    write_rows(data / "local/closed_sets.tsv", Alternative._fields, alternatives)
    if any(token.phones for token in tokens):
        labels = ((token.utterance.id, token.phones) for token in tokens)
        write_ctm(data / "local/phones.ctm", labels, decimals=4)


def write_dictionary(
    directory: Path,
    lexicon: Iterable[Pronunciation],
    silence: Sequence[str] = (SILENCE,),
    optional_silence: Sequence[str] = (SILENCE,),
    topology: Sequence[str] = (),
    probabilities: Sequence[float] = (),
) -> None:
    """Write a Kaldi dictionary directory, with a topology file if lines for one are given.

    The pronunciations' probabilities are written if any is below 1.
    """
    directory.mkdir(parents=True)
    lexicon = list(lexicon)
    # The word # would be read as opening a comment, unless its phones are known to be phones.
    if any(not word.strip("#") for word, _ in lexicon):
        spoken = {phone for _, phones in lexicon for phone in phones}
        write_lines(directory / "nonsilence_phones.txt", sorted(spoken - set(silence)))
    if min(probabilities, default=1) < 1:
        lexicon = [(w, [str(p), *own]) for (w, own), p in zip(lexicon, probabilities, strict=True)]
    write_lines(directory / "lexicon.txt", (" ".join([word, *phones]) for word, phones in lexicon))
    write_lines(directory / "silence_phones.txt", silence)
    write_lines(directory / "optional_silence.txt", optional_silence)
    if topology:
        write_lines(directory / "topology", topology)
