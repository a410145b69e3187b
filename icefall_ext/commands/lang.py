"""These steps make lang directories, grammars and decoding graphs."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.commands.inputs import require_apart
from icefall_ext.data.data_dir import description_files, read_data_dir
from icefall_ext.lang import dictionary
from icefall_ext.lang.closed_sets import grouped, read_list, read_table
from icefall_ext.lang.options import (
    CLOSED_SETS,
    ESTIMATED,
    GRAMMAR,
    LangOptions,
    grammar_files,
    lang_files,
    store_lang,
)
from icefall_ext.models.options import model_files
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.extras import require_extra
from icefall_ext.pipeline.files import numbered_fields, write_json
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step


def prepare_lang(
    dict_dir: Path,
    oov: str,
    tmp_dir: Path,
    lang: Path,
    *,
    topology: Annotated[Path | None, "Read this file in place of <dict_dir>/topology."] = None,
    options: LangOptions = LangOptions(),
) -> None:
    """Make a lang directory from a Kaldi dictionary directory.

    <oov> stands for words outside the lexicon; '' makes those an error. <tmp_dir> is not used.
    """
    require_apart(lang, dict_dir)
    inputs = [*(dict_dir / name for name in dictionary.FILES), *filter(None, [topology])]
    step = Step("lang", lang, inputs, [oov, options])
    if step.is_due():
        from icefall_ext.lang.fst import write_lexicon_files
        from icefall_ext.lang.lang_dir import write_lang

        with step.running() as out:
            write_lexicon_files(write_lang(dict_dir, oov, options, out, topology), out)


def make_grammar(
    lang: Path,
    *,
    loop: Annotated[bool, "Allow any sequence of the lexicon's words."] = False,
    closed_set: Annotated[Path | None, "Allow exactly one of the lines of this file."] = None,
    closed_sets: Annotated[Path | None, "Read a table of closed_set, word and response."] = None,
    fst: Annotated[Path | None, "Read an acceptor in OpenFst's text form."] = None,
    arpa: Annotated[Path | None, "Read an ARPA n-gram model, compressed or not."] = None,
    order: Annotated[int, "Estimate an n-gram model of this order.", Limits(0, 5)] = 0,
    text: Annotated[
        Path | None, "With --order, estimate from this data directory's transcripts."
    ] = None,
) -> None:
    """Write a lang directory's grammar, as G.fst or as closed sets."""
    given = [bool(way) for way in (loop, closed_set, closed_sets, fst, arpa, order)]
    if sum(given) != 1 or (order and not text):
        raise UserError(
            "give one of --loop, --closed-set, --closed-sets, --fst, --arpa, "
            "or --order with --text."
        )
    inputs = [*lang_files(lang)[:2], *filter(None, [closed_set, closed_sets, fst, arpa])]
    inputs += description_files(text) if order and text else []
    step = Step("grammar", lang, inputs, [given, order])
    if step.is_due():
        from icefall_ext.lang import grammar
        from icefall_ext.lang.arpa import read_arpa
        from icefall_ext.lang.lang_dir import Lang

        words = Lang.read(lang)
        with step.running() as out:
            if table := closed_set or closed_sets:
                listed = read_list(table) if closed_set else read_table(table)
                grammar.closed_set(words, [(one.where, one.words) for one in listed])  # checks them
                write_json(out / CLOSED_SETS, grouped(listed))
                return
            if fst:
                made = grammar.text_grammar(words, fst)
            elif arpa:
                made = grammar.ngram_grammar(words, read_arpa(arpa, set(words.word_ids)), arpa)
            elif order and text:
                transcripts = [u.words for u in read_data_dir(text, need_text=True)]
                made = grammar.estimated_grammar(words, transcripts, order)
                write_json(out / ESTIMATED, {"order": order})
            else:
                made = grammar.word_loop(words)
            grammar.write_grammar(made, words, out / GRAMMAR)


def measure_perplexity(data: Path, lang: Path) -> None:
    """Write <lang>/perplexity.tsv, with the grammar's perplexity and unknown words on <data>."""
    inputs = [*description_files(data), *lang_files(lang), *grammar_files(lang)]
    step = Step("perplexity", lang, inputs, data.resolve().name)
    if step.is_due():
        from icefall_ext.lang.perplexity import write_perplexities

        with step.running() as out:
            write_perplexities(read_data_dir(data, need_text=True), data.resolve().name, lang, out)


def format_lm(lang: Path, arpa: Path, lexicon: Path, out_lang: Path) -> None:
    """Copy a lang directory, with an ARPA model as its grammar. <lexicon> is not used."""
    if lang.resolve() != out_lang.resolve():
        copy_lang(lang, out_lang)
    make_grammar(out_lang, arpa=arpa)


def copy_lang(lang: Path, out_lang: Path) -> None:
    """Copy a lang directory without its grammar."""
    names = ("words.txt", "phones.txt", "L.fst", "L_disambig.fst")
    files = [*lang_files(lang), *(lang / name for name in names)]
    step = Step("lang", out_lang, files)
    if step.is_due():
        with step.running() as out:
            for path in files:
                shutil.copyfile(path, out / path.name)


def make_denlats(data: Path, lang: Path, src: Path, denlats: Path) -> None:
    """Write <denlats>/lang, with a unigram grammar of the transcripts, for steps/train_mmi.sh.

    That step sums over all paths through it, so no lattices are made and <src> is not used.
    """
    require_apart(denlats / "lang", lang)
    copy_lang(lang, denlats / "lang")
    make_grammar(denlats / "lang", order=1, text=data)


def validate_lang(lang: Path) -> None:
    """Check that a lang directory can be read, and that its words and any grammar fit it."""
    from icefall_ext.lang.fst import word_symbols
    from icefall_ext.lang.grammar import read_grammars
    from icefall_ext.lang.lang_dir import Lang

    words = Lang.read(lang)
    listed = [fields for _, fields in numbered_fields(lang / "words.txt")]
    if listed != [[word, str(number)] for number, word in word_symbols(words).items()]:
        raise UserError(f"{lang / 'words.txt'} is not its lexicon's. Run utils/prepare_lang.sh.")
    if any(map(Path.exists, grammar_files(lang))):
        read_grammars(lang, words)
    console.say(f"  {lang} is valid: {len(words.word_ids)} words")


def mkgraph(lang: Path, model: Path, graph: Path) -> None:
    """Compile a lang directory's grammar and lexicon with a model's tree and topology.

    Word templates need no graph, so for them nothing is written.
    """
    if (model / "templates.json").exists() and not (model / "model.json").exists():
        console.say(f"  {model} holds word templates, which need no graph")
        return
    step = Step("graph", graph, [*lang_files(lang), *grammar_files(lang), *model_files(model)])
    if step.is_due():
        from icefall_ext.lang.graph_dir import DecodingGraph
        from icefall_ext.lang.lang_dir import Lang
        from icefall_ext.models.structure import read_structure

        words, (topology, tree) = Lang.read(lang), read_structure(model)
        with step.running() as out:
            compiled = DecodingGraph.compile(words, lang, topology, tree)
            compiled.write(out)
            store_lang(lang, out)
            nodes, arcs = len(compiled.graphs.column), len(compiled.graphs.arcs.word)
            console.log(f"{nodes} nodes, {arcs} arcs")


def respell_lang(
    data: Path,
    lang: Path,
    out_lang: Path,
    *,
    units: Annotated[Literal["word", "bpe"], "The units are word, or bpe for subwords."] = "bpe",
    vocab_size: Annotated[
        int, "Limit the subwords. 0 allows one per letter and word, up to 500.", Limits(0, 100_000)
    ] = 0,
) -> None:
    """Copy a lang directory and its grammar, with whole words or subwords in place of phones.

    The subwords are learned from the transcripts of <data>.
    """
    require_apart(out_lang, lang)
    inputs = [*description_files(data), *lang_files(lang), *grammar_files(lang)]
    step = Step("lang", out_lang, inputs, [units, vocab_size])
    if step.is_due():
        from icefall_ext.lang import respelling
        from icefall_ext.lang.fst import write_lexicon_files
        from icefall_ext.lang.lang_dir import Lang, write_lang

        source = Lang.read(lang)
        with step.running() as out:
            spell: respelling.Speller = respelling.whole_word
            if units == "bpe":
                require_extra("neural", "--units bpe", "sentencepiece")
                words = [word for u in read_data_dir(data, need_text=True) for word in u.words]
                spell = respelling.subword_speller(words, source, vocab_size, out)
            elif vocab_size:
                console.warn("--vocab-size has no effect with --units word.")
            respelling.write_respelled(source, spell, out / "dict")
            options = LangOptions(
                sil_prob=source.silence_probability, position_dependent_phones=False
            )
            write_lexicon_files(write_lang(out / "dict", source.oov or "", options, out), out)
            for path in filter(Path.exists, grammar_files(lang)):
                shutil.copyfile(path, out / path.name)
