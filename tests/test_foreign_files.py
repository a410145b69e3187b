"""Tables, lexicons, manifests, Kaldi directories and HTK's files are read as their makers meant."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.data import kaldi_dir
from icefall_ext.data.cuts import from_supervisions, read_cuts
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import load_samples
from icefall_ext.data.manifests import entries
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.features.deltas import add_deltas
from icefall_ext.features.htk import read_htk
from icefall_ext.features.index import FeatureKind
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang import fst
from icefall_ext.lang.defaults import choose_language
from icefall_ext.lang.dictionary import Dictionary, read_lexicon
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.models.gmm.model import Model
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.tables import read_rows
from tests.support import cli, refused, table, write


@pytest.mark.parametrize(
    "texts",
    [
        ['"zero', "one", 'two"', "three"],
        ['"Yes," she said', '"No"', 'a 5" nail'],
        ['"a:b@', '"e:', "i"],
        ['"unclosed', "end"],
    ],
)
@pytest.mark.parametrize("layout", ["{0}\t{1}\ts", "{1}\ts\t{0}", "{0}\ts\t{1}"])
def test_quotes_in_the_text_of_a_tsv_file(texts, layout):
    lines = [layout.format(*row) for row in [("file", "text"), *enumerate(texts)]]
    assert [row["text"] for row in read_rows(write("t", "\n".join(lines)), ["text"])] == texts


def test_quotes_around_the_cells_of_a_tsv_file():
    rows = read_rows(write("t", 'a\tb\n"x, ""y"""\t"two\nlines"\n"z"\t\n'), ["a"])
    assert [(row["a"], row["b"]) for row in rows] == [('x, "y"', "two\nlines"), ("z", "")]


@pytest.mark.parametrize(
    "text",
    ['a,b\n1,"zero\n2,one\n3,two"\n', 'a;b\n1;"Yes" she said\n', '"a"\t"b"\n1\t"5\\" nail"\n'],
)
def test_quotes_that_would_lose_text_are_refused(text):
    with pytest.raises(UserError, match="t:2: a quote is not closed"):
        read_rows(write("t", text), ["a"])


@pytest.mark.parametrize(
    ("text", "second"),
    [
        (";;; # digits\n# by us\nzero Z IH # first\nzero(2) Z IY\n", 1),
        ("zero 1.0 Z IH\nzero 0.5 Z IY\n", 0.5),
        ("zero 1 Z IH\nzero 5e-1 Z IY\n", 0.5),
        ("zero 1 Z IH\nzero 1 Z IY\n", 1),
        ("zero\tZ IH\nzero\t0,5\tZ IY\n", 0.5),
        ("zero\t1\t0.1\t1\t2\tZ IH\nzero\t0.5\t0.0\t1.2\t0.9\tZ IY\n", 0.5),
        ("zero [zero] Z IH\nzero(2) [zero] 0.5 Z IY\n", 0.5),
    ],
)
def test_lexicons_of_other_tools(text, second):
    expected = [("zero", 1, ("Z", "IH")), ("zero", second, ("Z", "IY"))]
    assert read_lexicon(write("my.dict", text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "oeuf 9 f\neux 2\nty t 1\ny 1 2",
        "# h a\nah a h",
        "take(1) t\ntake(2) k",
        "ab [a] [b]\nn [n]",
    ],
)
def test_symbols_that_only_look_like_marks(text):
    entries = read_lexicon(write("my.dict", text))
    assert {" ".join([e.word, *e.phones]) for e in entries} == set(text.split("\n"))


def test_what_has_no_effect_in_a_lexicon_is_named():
    write("dict/lexiconp_silprob.txt", "to 0.25 0.2 1.1 0.9 t u\n")
    assert "silence in dict/lexiconp_silprob.txt have no effect" in prepare_lang()
    assert Lang.read(Path("lang")).entries == [("to", 0.25, ("t", "u"))]
    write("dict/lexicon.txt", "to t a\n")
    assert "differ" in refused("prepare-lang", "dict", "", "tmp", "lang")
    Path("dict/lexiconp_silprob.txt").unlink()
    write("dict/lexicon.txt", "to [2] t u\n")
    assert "to [2]" in prepare_lang()
    printed = cli("prepare-lang", "--sil-prob", 0.2, "dict", "", "tmp", "lang")
    assert "--sil-prob has no effect" in printed


def prepare_lang():
    return cli("prepare-lang", "dict", "", "tmp", "lang")


def chosen_lexicon(words, lexicon=None, units="auto"):
    utterances = [Utterance(word, None, "s", word) for word in words]
    language = choose_language(utterances, lexicon, units, "loop", [])
    language.write(Path("local"), Path("local"))
    entries = Dictionary.read(Path("local/dict")).entries
    return {e.word: (e.probability, *e.phones) for e in entries if e.word in words}, language.notes


def test_a_corpus_keeps_the_probabilities_of_its_lexicon():
    entries, _ = chosen_lexicon(["a", "b"], write("lexiconp.txt", "a 1 1 2\nb 0.25 9\n"))
    assert entries == {"a": (1, "1", "2"), "b": (0.25, "9")}


def test_letters_keep_words_apart():
    words = ["काला", "किला", "केला", "กิน", "กัน", "10", "#", "*", "It's", "its"]
    entries, notes = chosen_lexicon(words, Path("mine.txt"), "letters")
    assert (entries["किला"], entries["10"]) == ((1, *"किला"), (1, "1", "0"))
    assert len(entries) == 10 and len(set(entries.values())) == 9
    assert "It's = its" in notes[1] and "mine.txt is not used" in notes[2]


def tone(channel):
    return np.arange(8000, dtype=np.int16) + 10000 * channel


def recording_of(*sources):
    """A lhotse recording in which each source holds the listed channels."""
    for channels in sources:
        soundfile.write(f"{channels[0]}.wav", np.column_stack(list(map(tone, channels))), 8000)
    sources = [{"type": "file", "channels": own, "source": f"{own[0]}.wav"} for own in sources]
    return {"id": "r", "sources": sources, "sampling_rate": 8000, "num_samples": 8000}


@pytest.mark.parametrize("sources", [[[0, 1]], [[1, 0]], [[0], [1]], [[1, 2]], [[1]]])
@pytest.mark.parametrize("channel", [1, [1]])
def test_a_supervision_gets_its_own_channel_and_times(sources, channel):
    recording = recording_of(*sources)
    supervision = {"id": "s", "recording_id": "r", "duration": 0.25, "channel": channel}
    cut = {"id": "c", "start": 0.25, "duration": 0.75, "channel": [c for s in sources for c in s]}
    cut |= {"recording": recording, "supervisions": [supervision | {"start": 0.25}]}
    pair = write("r", json.dumps(recording)), write("s", json.dumps(supervision | {"start": 0.5}))
    found = read_cuts(write("c", json.dumps(cut))) + from_supervisions(*map(entries, pair))
    assert [load_samples(u).tolist() for u in found] == [tone(1)[4000:6000].tolist()] * 2


@pytest.mark.parametrize("channel", [3, [0, 3]])
def test_channels_that_no_source_holds_are_refused(channel):
    supervision = {"id": "s", "recording_id": "r", "start": 0, "duration": 1, "channel": channel}
    recordings = write("r", json.dumps(recording_of([0], [1, 2])))
    with pytest.raises(UserError, match=r"s:1: the speech is on the channels"):
        from_supervisions(entries(recordings), entries(write("s", json.dumps(supervision))))


@pytest.fixture
def calls():
    recording_of([0, 1])
    write("data/wav.scp", "call 0.wav\nlost 0.wav\n")
    write("data/segments", "a-1 call 0 0.5 0\nb-1 call 0.5 -1 1\nc-1 lost 0 1 0\n")
    write("data/utt2spk", "a-1 a\nb-1 b\nc-1 c\n")
    write("data/spk2gender", "a woman\nb Male\nc f\n")
    return Path("data")


def test_channels_and_open_ends_are_written_as_kaldi_validates_them(calls):
    cli("subset-data-dir", "--first", calls, 2, "part")
    cli("export-data-dir", "part", "again")
    assert table("again/segments") == {
        "a-1": "call-channel0 0.0 0.5",
        "b-1": "call-channel1 0.5 1.0",
    }
    assert table("again/wav.scp")["call-channel1"].endswith("remix 2 |")
    assert table("again/spk2gender") == {"a": "f", "b": "m"}
    samples = [load_samples(u).tolist() for u in read_data_dir(Path("again"))]
    assert samples == [tone(0)[:4000].tolist(), tone(1)[4000:].tolist()]


@pytest.mark.parametrize("genders", [["f", None], ["hombre", "mujer"], ["m", "non binary"]])
def test_genders_that_kaldi_has_no_letter_for_are_kept(genders):
    audio = Recording("r", "file", "r.wav")
    utterances = [Utterance(n, audio, n, gender=g) for n, g in zip("ab", genders, strict=True)]
    kaldi_dir.write_kaldi_dir(Path(), utterances)
    assert not Path("spk2gender").exists()
    assert [(u.gender, u.conditions) for u in read_data_dir(Path())] == [(g, {}) for g in genders]


def test_kaldis_other_tables_are_filtered(calls):
    write(calls / "reco2dur", "call 1\nlost 1\n")
    write(calls / "utt2dur", "b-1 0.5\nc-1 1\na-1 0.5\n")
    write(calls / "cmvn.scp", "a x:1\nb x:2\nc x:3\n")
    write(calls / "utt2spk", "a-1 a\nb-1 b\n")
    cli("fix-data-dir", calls)
    for name, like in (("reco2dur", "wav.scp"), ("utt2dur", "utt2spk"), ("cmvn.scp", "spk2utt")):
        assert list(table(calls / name)) == list(table(calls / like))


def test_kaldis_frame_shift():
    assert kaldi_dir.read_frame_shift(Path()) == 0.01
    write("frame_shift", "0.03\n")
    assert FeatureKind.read(Path()).frame_shift == 0.03
    write("frame_shift", "30\n")
    with pytest.raises(UserError, match="frame_shift: expected seconds"):
        kaldi_dir.read_frame_shift(Path())


def mmf(kind, size, names=("t", "u")):
    state = f"<STATE> 2 <MEAN> {size} {'0 ' * size} <VARIANCE> {size} {'1 ' * size}"
    hmm = f"<BEGINHMM> <NUMSTATES> 3 {state} <TRANSP> 3 0 1 0 0 0.7 0.3 0 0 0 <ENDHMM>\n"
    return write("mmf", f"~o <VECSIZE> {size} <{kind}>" + "".join(f'~h "{n}" {hmm}' for n in names))


def features_of(kind, front_end="external"):
    Path("data").mkdir(exist_ok=True)
    FeatureKind(front_end, htk_kind=kind).write(Path("data"))
    return "--features", "data"


@pytest.mark.parametrize(
    ("stored", "front_end"),
    [
        ("MFCC_0", "htk-mfcc"),
        ("PLP_E", "htk-plp"),
        ("USER", "mfcc"),
        ("MFCC_E_Z", "external"),
        ("MFCC_E_D", "external"),
    ],
)
def test_an_htk_model_refuses_other_kinds(stored, front_end):
    model = mmf("MFCC_E_D_A", 6)
    message = refused("import-htk", *features_of(stored, front_end), model, "exp")
    assert f"the model is MFCC_E_D_A, and the features are {stored}" in message
    cli("import-htk", model, "exp")
    expected = Model.read(Path("exp")).features
    expected.require_same(FeatureKind("wi007", htk_kind="MFCC_E"), "exp", "data")
    expected.require_same(FeatureKind(), "exp", "data")
    with pytest.raises(UserError, match=f"MFCC_E in exp, and {stored}"):
        expected.require_same(FeatureKind.read(Path("data")), "exp", "data")


def test_a_model_without_absolute_energy():
    cli("import-htk", mmf("MFCC_0_D_N_Z", 5), "exp")
    statics = np.random.default_rng(0).normal(size=(9, 3)).astype(np.float32)
    pipeline = Model.read(Path("exp")).pipeline
    whole = add_deltas(Ragged.of([statics - statics.mean(axis=0)]), (2,), 0).values
    found = pipeline.apply(Ragged.of([statics])).values
    np.testing.assert_allclose(found, whole[:, [0, 1, 3, 4, 5]], atol=1e-6)
    assert pipeline.stored_dim(5) == 3
    assert "cannot be MFCC_0_D_N_Z" in refused("import-htk", mmf("MFCC_0_D_N_Z", 6), "exp")


def test_triphones_are_used_by_name_or_refused():
    cli("import-htk", mmf("USER", 1, ["t", "u", "t+u", "t-u"]), "exp")
    topology = Model.read(Path("exp")).topology
    write("dict/lexicon.txt", "two t u\n")
    prepare_lang()
    with pytest.raises(UserError, match=r"in context, such as t\+u"):
        Lang.read(Path("lang")).for_model(topology)
    write("dict/lexicon.txt", "two t+u t-u\noo u\n")
    prepare_lang()
    assert Lang.read(Path("lang")).for_model(topology).topology.phones == topology.phones


@pytest.mark.parametrize("word", ["NULLD", "MFCC_E"])
def test_a_keyword_without_its_brackets_is_refused(word):
    assert f"found '{word}'" in refused("import-htk", write("mmf", f"~o <DIAGC> {word}"), "exp")


def test_a_checksum_finds_a_changed_value():
    header = struct.pack(">iihH", 2, 100000, 4, 9 | 0o10000)
    body, checksum = struct.pack(">2f", 1.5, -2), 0
    for word in struct.unpack(">4H", body):
        checksum = (checksum * 65536 + word) % 36897
    end = struct.pack(">H", checksum)
    assert read_htk(write("file", header + body + end))[0].tolist() == [[1.5], [-2]]
    with pytest.raises(UserError, match="checksum"):
        read_htk(write("file", header + struct.pack(">2f", 1.5, 2) + end))


def test_another_version_of_openfsts_files_is_refused(monkeypatch):
    write("dict/lexicon.txt", "two t u\n")
    prepare_lang()
    monkeypatch.setattr(fst, "_SIGNATURE", fst._SIGNATURE[:-4] + struct.pack("=i", 3))
    with pytest.raises(UserError, match="OpenFst's version"):
        fst.compose_lexicon(Lang.read(Path("lang")), [fst.make_fst([(0, 1, 1, 1, 0)], {1: 0})])
