"""These commands find spoken terms in an index."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from icefall_ext.audio.options import Channel
from icefall_ext.commands.decoding import OwnFrontEnd, Resample, SameSpeaker
from icefall_ext.commands.inputs import dataset_files
from icefall_ext.commands.phones import Merge, write_sections
from icefall_ext.commands.scoring import names_of
from icefall_ext.commands.unused import say_unused
from icefall_ext.data.data_dir import description_files, read_data_dir
from icefall_ext.models.options import model_files
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import existing
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.retrieval.options import (
    LISTED,
    METHODS,
    RANKS,
    Method,
    RankingOptions,
    index_files,
    phone_recogniser_files,
)
from icefall_ext.scoring.options import ALTERNATIVES


def make_index(
    terms: Path,
    lexicon: Path,
    index: Path,
    *,
    strip_stress: Annotated[bool, "Drop CMUdict's stress digits from the phones."] = False,
    skip_missing: Annotated[bool, "Leave out terms with words that the lexicon lacks."] = False,
) -> None:
    """Make an index of the terms in a file, one on each line, in any language.

    Each line of <lexicon> has a word and its phones, which must be those of the model.
    """
    step = Step("index", index, [terms, lexicon], [strip_stress, skip_missing])
    if step.is_due():
        from icefall_ext.lang.pronunciations import read_pronunciations
        from icefall_ext.retrieval.index import Index

        made = Index.build(terms, read_pronunciations(lexicon, strip_stress), skip_missing)
        with step.running() as out:
            made.write(out)
            console.say(f"  {len(made.terms)} terms with {len(made.units)} pronunciations")


def _say_unused_by(methods: Sequence[str], options: RankingOptions) -> None:
    if "graph" not in methods:
        say_unused("without the method graph", options, "beam", "max_active")
    if "dp" not in methods and "trigram" not in methods:
        say_unused("without the method dp or trigram", options, "merge")


def query(
    model_dir: Path,
    index: Path,
    *files: Path,
    method: Annotated[Method, "Rank by this method: graph, learned, dp or trigram."] = "graph",
    top: Annotated[int, "List at most this many terms for each file.", Limits(1, 10**6)] = LISTED,
    same_speaker: SameSpeaker = False,
    trim: Annotated[bool, "Drop the silence before and after the query."] = True,
    resample: Resample = False,
    channel: Channel = "",
    front_end: OwnFrontEnd = "",
    options: RankingOptions = RankingOptions(),
) -> None:
    """Print the likeliest terms for each audio file: its name, the rank, the term and a score."""
    from icefall_ext.retrieval.api import Retriever

    _say_unused_by([method], options)
    retriever = Retriever(model_dir, index, method, front_end, resample, trim, options)
    found = retriever.rank(retriever.file_features(files, channel), top, same_speaker)
    for path, hits in zip(files, found, strict=True):
        if not hits:
            console.warn(f"{path} matches no term. Is it silent, or too short?")
        for rank, (term, score) in enumerate(hits, 1):
            print(f"{path}\t{rank}\t{term}\t{score:.3f}")


def retrieve(
    index: Path,
    data: Path,
    model: Path,
    dest: Path,
    *,
    methods: Annotated[tuple[Method, ...], "Use these of graph, learned, dp, trigram."] = METHODS,
    train: Annotated[Path | None, "Tell this training data's words from new ones."] = None,
    system: Annotated[str, "Name the system. The default is SYSTEM of exp/SYSTEM_TRAIN."] = "",
    options: RankingOptions = RankingOptions(),
    executor: Executor = Executor(),
) -> None:
    """Write <dest>/ranks.tsv: where each method lists the term that is each utterance's text."""
    _say_unused_by(methods, options)
    inputs = [*index_files(index), *dataset_files(data)]
    inputs += [*model_files(model), *phone_recogniser_files(model), *filter(None, [options.merge])]
    inputs += description_files(train) if train else []
    system = system or names_of(model)[0]
    step = Step("ranks", dest, inputs, [methods, system, options])
    if step.is_due():
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.retrieval.ranking import Ranker
        from icefall_ext.retrieval.rates import write_ranks

        with step.running() as out:
            ranker = Ranker(model, index, methods, options)
            dataset = Dataset.read(data, executor, need_text=True)
            dataset.require_kind(ranker.model.features, ranker.model.stored_dim, model)
            terms, refs = ranker.index.terms, {" ".join(u.words) for u in dataset.utterances}
            if absent := sorted(refs - set(terms)):
                console.warn(f"{index} lacks these terms, which count as missed:{listing(absent)}")
            trained = {w for u in read_data_dir(train, True) for w in u.words} if train else None
            found = ranker.rank(dataset, LISTED)
            write_ranks(out, system, len(terms), dataset.utterances, trained, found)


def rank_terms(
    data: Path,
    decode_dir: Path,
    dest: Path,
    *,
    system: Annotated[str, "Name the system. The default is SYSTEM of exp/SYSTEM_TRAIN."] = "",
) -> None:
    """Write <dest>/ranks.tsv from the scores of steps/decode_outside.sh --vocabulary TERMS."""
    system = system or names_of(decode_dir.absolute().parent)[0]
    inputs = [*description_files(data), *existing([decode_dir / ALTERNATIVES])]
    step = Step("ranks", dest, inputs, system)
    if step.is_due():
        from icefall_ext.retrieval.index import best_first
        from icefall_ext.retrieval.ranking import Hit
        from icefall_ext.retrieval.rates import write_ranks
        from icefall_ext.scoring.alternatives import AlternativeScores

        with step.running() as out:
            utterances = read_data_dir(data, need_text=True)
            found = AlternativeScores.read(decode_dir / ALTERNATIVES)
            terms, scores = found.alternatives, found.rows([u.id for u in utterances])
            hits = [[Hit(terms[k], row[k]) for k in best_first(row, LISTED)] for row in scores]
            write_ranks(out, system, len(terms), utterances, None, {"likelihood": hits})


def report_queries(
    data: Path, exp: Path, *folders: Path, merge: Merge = None, seed: Seed = 0
) -> None:
    """Write <exp>/retrieval.tsv and, for steps/report.sh, <exp>/sections.

    <folders> are those of steps/retrieve.sh, and any that icefall-ext report-phones takes.
    """
    ranked = [path for path in folders if (path / RANKS).exists()]
    if not ranked:
        raise UserError(f"none of the folders has {RANKS}. Run steps/retrieve.sh.")
    write_sections(data, exp, [path for path in folders if path not in ranked], ranked, merge, seed)
