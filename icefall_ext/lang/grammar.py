"""Build grammars over a lexicon's words from loops, closed sets, OpenFst text and ARPA models."""

import math
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import kaldifst

from icefall_ext.lang.arpa import Sections, arpa_lines
from icefall_ext.lang.closed_sets import ClosedSets
from icefall_ext.lang.fst import Fst, make_fst, word_symbols, write_fst, write_symbols
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.ngrams import estimate_ngrams
from icefall_ext.lang.options import CLOSED_SETS, GRAMMAR
from icefall_ext.pipeline import console, files
from icefall_ext.pipeline.errors import UserError, refuse

LARGEST_COST = 1e20  # so that sums of costs stay finite in 32 bits
ARPA_TO_FST = (
    "import kaldilm; "
    "kaldilm.arpa2fst('lm.arpa', 'G.fst', disambig_symbol='#0', read_symbol_table='words.txt')"
)


def word_loop(lang: Lang) -> Fst:
    """Return a grammar of any sequence of the spoken words, which are all equally likely."""
    silent = set(lang.silent_words)
    words = [number for word, number in lang.word_ids.items() if word not in silent]
    cost = math.log(len(words) + 1)
    arcs = [(0, 1, word, word, cost) for word in words]
    return make_fst([*arcs, (1, 0, len(lang.words), 0, 0.0)], {1: cost})


def closed_set(lang: Lang, alternatives: Iterable[tuple[str, list[str]]]) -> Fst:
    """Return a grammar of exactly one alternative. Each comes with its place, for messages."""
    states: dict[tuple[int, ...], int] = {(): 0}
    arcs, finals, problems = [], {}, []
    for where, words in alternatives:
        problems += [f"{where}: {word}" for word in words if word not in lang.word_ids]
        prefix: tuple[int, ...] = ()
        for word in (lang.word_ids.get(word, 0) for word in words):
            source, prefix = states[prefix], (*prefix, word)
            if prefix not in states:
                states[prefix] = len(states)
                arcs.append((source, states[prefix], word, word, 0.0))
        finals[states[prefix]] = 0.0
    refuse(problems, "the closed set has words that are not in the lexicon:")
    return make_fst(arcs, finals)


def text_grammar(lang: Lang, path: Path) -> Fst:
    """Read an acceptor or a transducer in OpenFst's text form, with words as its labels."""
    lines = list(files.numbered_fields(path, comments=False))
    lines = [(where, fields) for where, fields in lines if not fields[0].startswith("#")]
    symbols = {"<eps>": 0, "#0": 0, **lang.word_ids}
    widths = Counter(len(fields) for _, fields in lines)
    fourth_is_word = all(fields[3] in symbols for _, fields in lines if len(fields) == 4)
    transducer = bool(widths[5]) or (not widths[3] and fourth_is_word)
    labels = 2 if transducer else 1
    states: dict[int, int] = {}
    arcs, finals, problems = [], {}, []
    for where, fields in lines:
        size = 1 if len(fields) <= 2 else 2 + labels
        if len(fields) not in (size, size + 1):
            raise UserError(
                f"{where}: expected 'from to {'word ' * labels}[cost]' or 'state [cost]'."
            )
        cost = files.parse_number(fields[size], where) if fields[size:] else 0.0
        if abs(cost) > LARGEST_COST:
            raise UserError(f"{where}: a cost is a negative log probability, and not {cost:g}.")
        numbers = [files.parse_count(field, where) for field in fields[: min(size, 2)]]
        ends = [states.setdefault(number, len(states)) for number in numbers]
        words = fields[2:size]
        if unknown := [word for word in words if word not in symbols]:
            problems.append(f"{where}: {unknown[0]}")
        elif not words:
            finals[ends[0]] = cost
        elif cost < 0 and not symbols[words[0]]:
            raise UserError(f"{where}: an <eps> arc cannot have a negative cost.")
        else:
            arcs.append((ends[0], ends[1], symbols[words[0]], symbols[words[-1]], cost))
    refuse(problems, "the grammar has words that are not in the lexicon:")
    before: dict[int, list[int]] = defaultdict(list)
    for source, target, label, _, _ in arcs:
        if not label:
            before[target].append(source)
    try:
        TopologicalSorter(before).prepare()
    except CycleError:
        grammar = make_fst(arcs, finals)
        kaldifst.rmepsilon(grammar)
        return grammar
    # Removing <eps> would copy the words after it. As #0, it stays through determinisation.
    return make_fst([(s, t, i or len(lang.words), o, c) for s, t, i, o, c in arcs], finals)


def ngram_grammar(lang: Lang, sections: Sections, arpa: Path | str) -> Fst:
    """Return the grammar of an n-gram model. Its back-off arcs read #0, as in Kaldi."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files.write_lines(folder / "lm.arpa", arpa_lines(sections))
        write_symbols(folder / "words.txt", word_symbols(lang))
        # In a process of its own, since kaldilm chatters on stderr and aborts on errors.
        done = subprocess.run(
            [sys.executable, "-c", ARPA_TO_FST], cwd=folder, capture_output=True, text=True
        )
        console.log(done.stderr)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise UserError(f"kaldilm could not read {arpa}: {cause}")
        return kaldifst.StdVectorFst.read(str(folder / "G.fst"))


def estimated_grammar(lang: Lang, transcripts: Iterable[list[str]], order: int) -> Fst:
    """Return an n-gram model of only the transcripts' words, as a lexicon may hold the test's."""
    transcripts = list(transcripts)
    seen = {word for words in transcripts for word in words} - set(lang.silent_words)
    if not (spoken := [word for word in lang.word_ids if word in seen]):
        raise UserError(
            "no word of the transcripts is in the lexicon, so no n-gram can be counted."
        )
    sections = {
        n: [
            f"{log_prob} {' '.join(words)} {back_off}"
            for words, (log_prob, back_off) in own.items()
        ]
        for n, own in estimate_ngrams(transcripts, spoken, order).items()
    }
    return ngram_grammar(lang, sections, "the estimated model")


def write_grammar(grammar: Fst, lang: Lang, path: Path) -> None:
    """Write G.fst with its word symbols, so that a later edit of the lexicon is noticed."""
    kaldifst.connect(grammar)
    if not grammar.num_states:
        raise UserError(
            "the grammar accepts nothing: no path leads from its start to a final state."
        )
    kaldifst.arcsort(grammar, "ilabel")
    symbols = kaldifst.SymbolTable()
    for number, word in word_symbols(lang).items():
        symbols.add_symbol(word, number)
    grammar.output_symbols = symbols
    write_fst(grammar, path)


def read_grammars(lang_dir: Path, lang: Lang) -> tuple[list[Fst], ClosedSets]:
    """Return a lang directory's grammar, or one for each closed set, and the closed sets."""
    path = lang_dir / CLOSED_SETS
    if not path.exists():
        return [_read_grammar(lang_dir / GRAMMAR, lang)], {}
    if (lang_dir / GRAMMAR).exists():
        raise UserError(f"{lang_dir} has both {GRAMMAR} and {CLOSED_SETS}. Remove one.")
    sets = files.read_json(path)
    return [closed_set(lang, ((str(path), a.split()) for a in s)) for s in sets.values()], sets


def _read_grammar(path: Path, lang: Lang) -> Fst:
    if not path.is_file():
        raise UserError(f"{path} is missing. Run utils/make_grammar.sh or utils/format_lm.sh.")
    grammar = kaldifst.StdVectorFst.read(str(path))
    if grammar is None:
        raise UserError(
            f"{path} is not a binary OpenFst. For text, run utils/make_grammar.sh --fst."
        )
    words = grammar.output_symbols
    if words is not None and any(words.find(w) != n for w, n in lang.word_ids.items()):
        raise UserError(f"{path} was made for another lexicon. Make the grammar again.")
    grammar.input_symbols = grammar.output_symbols = None
    return grammar
