"""These steps count the pronunciations in the training data, and weight the lexicon by them."""

import shutil
from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inputs import alignment_files, require_apart, training_inputs
from icefall_ext.lang import dictionary, pron_probs
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.step import Step
from icefall_ext.search.options import BeamOptions


def get_prons(data: Path, lang: Path, ali: Path, *, executor: Executor = Executor()) -> None:
    """Count each word's pronunciations in the alignments, into <ali>/pron_counts_nowb.txt.

    <ali> may also be a model's directory. Its model then aligns the data.
    """
    step = Step("pronunciations", ali, [*training_inputs(data, lang), *alignment_files(ali)])
    if step.is_due():
        from icefall_ext.models.alignment import FRAMES, PHONE, WORD
        from icefall_ext.models.directories import read_alignments, read_data_for
        from icefall_ext.models.gmm.model import Model

        with step.running() as out:
            model = Model.read(ali)
            training = read_data_for(model, ali, data, lang, BeamOptions(), executor)
            alignments, words = read_alignments(ali, model, training)
            utterances = (
                [
                    (words[row[WORD]] if row[WORD] else "", model.topology.phones[row[PHONE]])
                    for row in segments.tolist()
                ]
                for segments in alignments.segments
                if segments[:, FRAMES].any()
            )
            counts = pron_probs.count_pronunciations(utterances, training.lang.entries)
            pron_probs.write_counts(out / "pron_counts_nowb.txt", counts)


def dict_dir_add_pronprobs(
    dict_dir: Path,
    counts: Path,
    *others_and_dest: Path,
    max_normalize: Annotated[bool, "Give each word's likeliest pronunciation 1."] = True,
) -> None:
    """Copy a dictionary directory, with pronunciation probabilities from steps/get_prons.sh.

    The arguments are <dict_dir> <counts> <dest>. Kaldi's two files of silence and bigram counts may
    stand before <dest>, and are not read.
    """
    if len(others_and_dest) not in (1, 3):
        raise UserError("give <dict_dir> <counts> [<silence counts> <bigram counts>] <dest>.")
    *others, dest = others_and_dest
    require_apart(dest, dict_dir)
    step = Step(
        "dictionary", dest, [counts, *(dict_dir / n for n in dictionary.FILES)], max_normalize
    )
    if step.is_due():
        entries = dictionary.Dictionary.read(dict_dir).entries
        entries = pron_probs.weighted(entries, pron_probs.read_counts(counts), max_normalize)
        with step.running() as out:
            for name in dictionary.FILES:
                if name not in dictionary.LEXICONS and (dict_dir / name).exists():
                    shutil.copyfile(dict_dir / name, out / name)
            write_lines(out / "lexicon.txt", (" ".join([e.word, *e.phones]) for e in entries))
            lines = (" ".join([e.word, f"{e.probability:.6g}", *e.phones]) for e in entries)
            write_lines(out / "lexiconp.txt", lines)
            if others:
                console.warn(
                    f"unlike in Kaldi, {dest} gets no probabilities of silence for each word. "
                    "Optional silence has one probability after all words, --sil-prob."
                )
