"""Kaldi's steps for a second language model. They decode again, as there are no lattices."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from icefall_ext.commands.decoding import decode
from icefall_ext.commands.inputs import require_apart
from icefall_ext.commands.isolated_words import SkipScoring
from icefall_ext.commands.lang import copy_lang, format_lm, mkgraph
from icefall_ext.decoding.options import SEARCH, TRANSFORMS, DecodeOptions, WeightOptions
from icefall_ext.lang.options import grammar_files
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import read_json
from icefall_ext.pipeline.step import Step
from icefall_ext.search.options import SearchOptions

MOST_NGRAMS = 5_000_000
TOO_LARGE = f"A model of over {MOST_NGRAMS:,} n-grams is too large for a graph, so prune it."


def build_const_arpa_lm(arpa: Path, lang: Path, out_lang: Path) -> None:
    """Copy a lang directory, with an ARPA model for steps/lmrescore_const_arpa.sh.

    A model of over five million n-grams is left out with a warning, so that training can go on.
    """
    from icefall_ext.lang.arpa import declared_ngrams

    require_apart(out_lang, lang)
    if (count := declared_ngrams(arpa)) <= MOST_NGRAMS:
        format_lm(lang, arpa, Path(), out_lang)
        return
    copy_lang(lang, out_lang)
    Step("grammar", out_lang).discard()
    console.warn(f"{out_lang} gets no grammar, as {arpa} has {count:,} n-grams. {TOO_LARGE}")


def lmrescore(
    old_lang: Path,
    lang: Path,
    data: Path,
    first_decode: Path,
    decode_dir: Path,
    *,
    weighting: WeightOptions = WeightOptions(),
    skip_scoring: SkipScoring = False,
    executor: Executor = Executor(),
) -> None:
    """Decode again with the grammar of <lang>, and score. <old_lang> is not used.

    The model, the fMLLR transforms, the beams and the default weights are those of <first_decode>.
    """
    require_apart(decode_dir, first_decode)
    if not (first_decode / SEARCH).is_file():
        raise UserError(f"{first_decode} has no {SEARCH}. Run steps/decode.sh.")
    if not any(map(Path.exists, grammar_files(lang))):
        raise UserError(f"{lang} has no grammar. Run utils/format_lm.sh. {TOO_LARGE}")
    first = read_json(first_decode / SEARCH)
    model = (first_decode / first["model"]).resolve()
    transforms = first_decode if (first_decode / TRANSFORMS).exists() else None
    options = DecodeOptions(**vars(weighting), variant=first["variant"], transforms=transforms)
    if not (options.weights or options.oracle):
        weights = {name: first[name] for name in ("lm_weight", "word_ins_penalty")}
        options = replace(options, **{n: w for n, w in weights.items() if vars(options)[n] is None})
    mkgraph(lang, model, decode_dir / "graph")
    decode(
        decode_dir / "graph",
        data,
        decode_dir,
        model=model,
        options=options,
        adapt="false",
        skip_scoring=skip_scoring,
        search=SearchOptions(**first["search"]),
        executor=executor,
    )


lmrescore_const_arpa = partial(lmrescore)
lmrescore_const_arpa.__doc__ = "Decode again with another grammar, as steps/lmrescore.sh does."
