"""Each parser gives a result or a clear refusal for damaged files, in bounded time and memory."""

import contextlib
import functools
import io
import json
import math
import os
import random
import re
import resource
import signal
import struct
import warnings
from pathlib import Path

import numpy as np
import pytest

from icefall_ext.data.ctm import read_ctm
from icefall_ext.data.cuts import as_cut, from_supervisions, read_cuts
from icefall_ext.data.data_dir import read_data_dir, write_data_dir
from icefall_ext.data.manifests import entries
from icefall_ext.features.htk import read_htk
from icefall_ext.features.htk_kinds import conversion, static_kind
from icefall_ext.features.store import FeatureStore
from icefall_ext.lang.arpa import arpa_lines, read_arpa
from icefall_ext.lang.closed_sets import grouped, read_list, read_table
from icefall_ext.lang.fst import compose_lexicon
from icefall_ext.lang.grammar import closed_set, read_grammars, text_grammar, write_grammar
from icefall_ext.lang.lang_dir import write_lang
from icefall_ext.lang.options import LangOptions
from icefall_ext.lang.pronunciations import read_pronunciations
from icefall_ext.lang.topology import Topology
from icefall_ext.models.gmm.htk import read_mmf
from icefall_ext.models.gmm.whole_word import _checked_steps, _without_growth
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_fields
from icefall_ext.pipeline.tables import read_rows
from tests.support import write

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "100"))
SECONDS, EXTRA_BYTES = 5, 512 << 20  # for one file: of CPU time, and of address space
ODD = [
    *b'-1 0 1 1.5 32767 99999999999 1e308 1e-320 nan inf -inf 1_0 " "" # [] {} null true'.split(),
    *(b"", b"\0", b"\xff", b"\n", b"\t", b"\r", b",", b"|", b"<s>", b"9" * 5000, b"[0,1]"),
    *(text.encode() for text in ("٣", "²", "\u2028", "\x85", "\u0301", "\ufeff")),
]
SUPERVISION = {"id": "s", "recording_id": "r", "start": 0.25, "duration": 0.5, "channel": 1}
SUPERVISION |= {"text": "one", "speaker": "a", "gender": "f", "custom": {"snr": 5}}
RECORDING = {"id": "r", "sampling_rate": 8000, "num_samples": 8000}
RECORDING |= {"sources": [{"type": "file", "channels": [0, 1], "source": "r.wav"}]}
CUT = {"id": "c", "start": 0, "duration": 1, "channel": [0, 1]}
CUT |= {"recording": RECORDING, "supervisions": [SUPERVISION]}
MMF = """~o <STREAMINFO> 1 2 <VECSIZE> 2 <NULLD> <MFCC_E_D> <DIAGC>
~v "v" <VARIANCE> 2 1.0 4.0
~s "s" <NUMMIXES> 2 <MIXTURE> 1 0.25 <MEAN> 2 0 1 ~v "v" <GCONST> 1.0
<MIXTURE> 2 0.75 <MEAN> 2 2 3 <VARIANCE> 2 2 2
~h "a" <BEGINHMM> <NUMSTATES> 3 <STATE> 2 ~s "s" <TRANSP> 3 0 1 0 0 0.5 0.5 0 0 0 <ENDHMM>
"""
BINARY_MMF = b'~h "a":\0:\4\0\3:\17\0\2:\24%b:\25%b:\33%b:\2' % (
    struct.pack(">hf", 1, 2.5),
    struct.pack(">hf", 1, 0.5),
    struct.pack(">h9f", 3, 0, 1, 0, 0, 0.5, 0.5, 0, 0, 0),
)
ARPA = "\\data\\\nngram 1=3\nngram 2=1\n\n\\1-grams:\n-99 <s> -0.1\n-0.3 </s>\n-0.3 a -0.2\n\n"
ARPA += "\\2-grams:\n-0.1 <s> a\n\n\\end\\\n"


def model():
    topology, _, gmm, kind = read_mmf([Path("f")], ())
    conversion(static_kind(kind), kind)
    assert np.isfinite([*gmm.weights, *gmm.variances.flat, *topology.probabilities]).all()


def features():
    assert np.isfinite(read_htk(Path("f"))[0]).all()


def kaldi_directory():
    write_data_dir(Path("out"), read_data_dir(Path()), lhotse=False)


def lexicon():
    Path("out").mkdir(exist_ok=True)
    write_lang(Path(), "", LangOptions(), Path("out"))
    read_pronunciations(Path("lexicon.txt"), strip_stress=True)


def arpa():
    lines = arpa_lines(read_arpa(Path("f"), {"a"}))
    assert all(re.match(r"$|\\|ngram|[-+.0-9eE]+ ", line) for line in lines)


def topology():
    found = Topology.define(["a", "b"], ["a"], numbered_fields(Path("f"), comments=True))
    assert np.isfinite(found.probabilities).all() and len(found.shared_state)


def rewritten(utterances):
    write_data_dir(Path("out"), utterances, lhotse=False)
    return json.dumps(list(map(as_cut, utterances)), allow_nan=False)


def table():
    return [row.number("snr") for row in read_rows(Path("f"), ["file", "text"])]


def archive():
    if b"|" in Path("feats.scp").read_bytes():
        return  # Such an entry is a command, and would be run.
    store = FeatureStore(Path(), ["a", "b"])
    assert np.isfinite(store.read([0, 1]).values).all()


def archive_of(matrix):
    """Return the files of an archive that holds a matrix twice."""
    index = f"a f:2\nb f:{len(matrix) + 4}\n"
    return {"f": b"a %bb %b" % (matrix, matrix), "feats.scp": index}


@functools.cache
def small_lang():
    write("dict/lexicon.txt", "a x\nb y z\n")
    Path("lang").mkdir()
    return write_lang(Path("dict"), "", LangOptions(), Path("lang"))


def compiled(grammar):
    write_grammar(grammar, small_lang(), Path("G.fst"))
    (graph,) = compose_lexicon(small_lang(), read_grammars(Path(), small_lang())[0])
    assert np.isfinite([*graph.arcs["weight"], *graph.finals.values()]).all()


def grammar():
    compiled(text_grammar(small_lang(), Path("f")))


def closed_sets(read):
    listed = read(Path("f"))
    assert grouped(listed)
    compiled(closed_set(small_lang(), [(one.where, one.words) for one in listed]))


def schedule():
    lines = _without_growth(list(numbered_fields(Path("f"), comments=True)), 4)
    assert _checked_steps(lines, small_lang())


def ctm():
    assert all(math.isfinite(s.end) for own in read_ctm(Path("f")).values() for s in own)


PARSERS = {
    "float archive": (archive, archive_of(b"\0BFM " + struct.pack("<bibi2f", 4, 2, 4, 1, 1, 2))),
    "double archive": (archive, archive_of(b"\0BDM " + struct.pack("<bibi2d", 4, 2, 4, 1, 1, 2))),
    "text archive": (archive, archive_of(b" [\n 1 2\n 3 4.5 ]\n")),
    "compressed archive": (
        archive,
        archive_of(b"\0BCM " + struct.pack("<ffii4H2B", 0, 9, 2, 1, 0, 99, 999, 9999, 7, 200)),
    ),
    "16-bit archive": (archive, archive_of(b"\0BCM2 " + struct.pack("<ffii2H", 0, 9, 2, 1, 3, 4))),
    "acceptor": (grammar, {"f": "0 1 a 0.5\n1 1 b\n1 2 <eps> 1\n2 0 a\n2 0.1\n"}),
    "transducer": (grammar, {"f": "0 1 a a 0.5\n1 2 b b\n1 0 <eps> <eps> 1\n0 2 a b\n2\n"}),
    "closed set": (lambda: closed_sets(read_list), {"f": "a\na b\n"}),
    "closed sets": (
        lambda: closed_sets(read_table),
        {"f": "closed_set,word,response\ns,a,A\ns,a b,B\nt,b,B\n"},
    ),
    "schedule": (
        schedule,
        {"f": "pause a\nprune 250 400\ntrain 3\narc 1 3 0.2 x\nsplit 2 y\ngrow 1 <silence>\n"},
    ),
    "ctm": (ctm, {"f": ";; c\nu 1 0 0.5 a\nu 1 0.5 1 b 0.9\n"}),
    "text model": (model, {"f": MMF}),
    "binary model": (model, {"f": BINARY_MMF}),
    "features": (features, {"f": struct.pack(">iihH4f", 2, 100000, 8, 6, 1, 2, 3, 4)}),
    "compressed": (features, {"f": struct.pack(">iihH2f2h", 6, 100000, 2, 0o2006, 9, 1, 3, 4)}),
    "kaldi": (
        kaldi_directory,
        {
            "wav.scp": "r r.wav\n",
            "segments": "a r 0 0.5\nb r 0.5 1 1\n",
            "text": "a one\nb two three\n",
            "utt2spk": "a s\nb s\n",
            "spk2gender": "s f\n",
        },
    ),
    "lexicon": (lexicon, {"lexicon.txt": ";;; c\na 1 x\na(2) [a] 0.5 0.1 1.0 1.0 y z # c\n"}),
    "arpa": (arpa, {"f": ARPA}),
    "topology": (topology, {"f": "hmm 3 0.5 a b\narc 1 3 0.2 <silence>\ntie 2 a 2 b # c\n"}),
    "cuts": (lambda: rewritten(read_cuts(Path("f"))), {"f": json.dumps(CUT)}),
    "supervisions": (
        lambda: rewritten(from_supervisions(entries(Path("r")), entries(Path("s")))),
        {"r": json.dumps(RECORDING), "s": json.dumps(SUPERVISION)},
    ),
    "csv": (table, {"f": 'file,text,snr\na,"x, ""y""",5\nb,"two\nlines","-6,2"\n'}),
    "tsv": (table, {"f": 'file\ttext\tsnr\na\t"x\t5\nb\ty"\t-6.2\n'}),
}


def mutated(content, rng):
    """Cut the file, change a byte, or replace or repeat one of its tokens."""
    tokens = re.findall(rb'"\w*"|[\w.-]+|.', content, re.DOTALL) or [b""]
    place, way = rng.randrange(len(tokens)), rng.random()
    if way < 0.05:
        return content[: rng.randrange(len(content) + 1)]
    if way < 0.2:
        place = rng.randrange(len(content) + 1)
        return content[:place] + rng.randbytes(1) + content[place + 1 :]
    if way < 0.8:
        place = rng.choice([k for k, token in enumerate(tokens) if token not in b' ,:"'] or [0])
    tokens[place] = rng.choice(ODD if way < 0.85 else [*tokens, tokens[place] * 2])
    return b"".join(tokens)


@contextlib.contextmanager
def capped():
    def stop(*_):
        raise TimeoutError

    limits, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGPROF, stop)
    if (status := Path("/proc/self/statm")).exists() and limits[0] == resource.RLIM_INFINITY:
        size = int(status.read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + EXTRA_BYTES, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("error", RuntimeWarning)
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_files_are_read_or_refused(name):
    parse, files = PARSERS[name]
    sound = {file: write(file, content).read_bytes() for file, content in files.items()}
    parse()
    rng, failures = random.Random(name), {}
    for _ in range(ROUNDS):
        file = rng.choice(list(sound))
        content = sound[file]
        for _ in range(rng.choice([1, 1, 2, 3])):
            content = mutated(content, rng)
        write(file, content)
        try:
            with capped(), contextlib.suppress(UserError):
                parse()
        except Exception as error:
            failures[repr(error)[:60]] = content[:600]
        write(file, sound[file])
    assert failures == {}
