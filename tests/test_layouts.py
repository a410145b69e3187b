"""Corpora, audio and lexicons as they ship."""

import bz2
import io
import json
import lzma
import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import load_samples, probe_all
from icefall_ext.data.parts import part_of
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.lang.dictionary import Entry, read_lexicon
from icefall_ext.lang.espeak_lexicon import pronounce
from icefall_ext.lang.transcripts import normalise_all
from tests.corpus_support import tone
from tests.support import cli, refused, rows, shell, write
from tests.toy import write_toy_corpus, write_toy_dictionary

SAMPLES = np.random.default_rng(0).integers(-3000, 3000, 4000, dtype=np.int16)


def encoded(format, samples=SAMPLES, rate=8000, **options):
    soundfile.write(stream := io.BytesIO(), samples, rate, format=format, **options)
    return stream.getvalue()


def audio(*names):
    for name in names:
        write(Path("c", name), encoded(name.rpartition(".")[2]))


def read(*options):
    """The message of stage 0, and each part's texts, speakers and test sets."""
    printed = cli("check-corpus", *options, "c", "data")
    assert "inventory" not in cli("prepare-corpus", *options, "c", "data")
    return printed, {
        path.parent.name: sorted(
            " ".join(filter(None, [u.text, u.speaker != u.id and u.speaker, u.field("test")]))
            for u in read_data_dir(path.parent)
        )
        for path in Path("data").glob("*/cuts.jsonl.gz")
    }


def test_common_voice_as_it_unpacks():
    audio(*(f"cv-17/de/clips/{n}.mp3" for n in "abcd"))
    lines = ['p\ta.mp3\t"Eins, zwei!', "q\tb.mp3\tZwei.", 'r\tc.mp3\tEins?"', "s\td.mp3\t…"]
    sets = {"train": lines[::3], "dev": lines[1:2], "test": lines[2:3], "validated": lines}
    for name, own in sets.items():
        write(f"c/cv-17/de/{name}.tsv", "\n".join(["client_id\tpath\tsentence", *own]))
    printed, parts = read()
    assert parts == {"train": ["eins zwei p"], "dev": ["zwei q"], "test": ["eins r"]}
    assert "read as Common Voice" in printed and "1 utterances have no transcript" in printed
    write("c/cv-17/de/train.tsv", "client_id\tpath\tsentence\n")
    assert read()[1] == {"all": ["eins r", "eins zwei p", "zwei q"]}
    assert read("--normalise", "false")[1]["all"][0] == '"Eins, zwei! p'


def test_librispeech_with_several_sets_of_each_kind():
    names = ["train-clean-100", "train-other-500", "dev-clean", "test-clean", "test-other"]
    for n, name in enumerate(names):
        audio(f"LibriSpeech/{name}/{n}/7/{n}-7-0000.flac")
        write(f"c/LibriSpeech/{name}/{n}/7/{n}-7.trans.txt", f"{n}-7-0000 A B\r\n")
    write("c/LibriSpeech/SPEAKERS.TXT", ";ID |SEX| SUBSET\n3  | F | test-clean\n")
    assert read()[1] == {
        "train": ["A B 0", "A B 1"],
        "dev": ["A B 2 dev-clean"],
        "test": ["A B 3 test-clean", "A B 4 test-other"],
    }
    assert [u.gender for u in read_data_dir(Path("data/test"))] == ["f", None]


@pytest.mark.parametrize("form", ["csv", "jsonl", "one table"])
def test_an_audio_folder(form):
    for part, text in (("train", "one"), ("validation", "two")):
        audio(f"{part}/a.wav")
        if form == "csv":
            write(f"c/{part}/metadata.csv", f"file_name,transcription\na.wav,{text}\n")
        elif form == "jsonl":
            write(f"c/{part}/metadata.jsonl", json.dumps({"file_name": "a.wav", "sentence": text}))
    if form == "one table":
        write("c/metadata.csv", "file_name,text\ntrain/a.wav,one\nvalidation/a.wav,two\n")
    assert read()[1] == {"train": ["one"], "dev": ["two validation"]}
    cli("make-folds", "data", "split")
    assert [u.text for u in read_data_dir(Path("split/1/test"))] == ["two"]


def test_nemo_with_offsets():
    audio("wav/a.wav")
    for part, offset in (("train", 0), ("test", 0.25)):
        entry = {"audio_filepath": "wav/a.wav", "offset": offset, "duration": 0.25, "text": part}
        write(f"c/{part}_manifest.json", json.dumps(entry | {"speaker": 7}) + "\n")
    assert read()[1] == {"train": ["train 7"], "test": ["test 7"]}
    assert np.array_equal(load_samples(read_data_dir(Path("data/test"))[0]), SAMPLES[2000:])


def test_transcripts_beside_the_audio():
    from praatio import textgrid

    audio("ann/a.wav", "ann/b.flac", "bob/c.wav", "calls/d.wav", "bob/e.wav", "bob/lone.wav")
    write("c/ann/a.lab", "\ufeffone two\r\n")
    write("c/ann/b.txt", "1 2 3")
    write("c/bob/c.TXT", "0 4000 as in timit\n")
    for name, tiers in (("calls/d", ["cy", "di"]), ("bob/e", ["words", "phones"])):
        grid = textgrid.Textgrid()
        for tier in tiers:
            grid.addTier(textgrid.IntervalTier(tier, [(0, 0.2, "x"), (0.3, 0.5, "y")], 0, 0.5))
        grid.save(f"c/{name}.TextGrid", "long_textgrid", True)
    printed, parts = read()
    spoken = ["1 2 3 ann", "as in timit bob", "one two ann", "x cy", "x di", "x y bob"]
    assert parts == {"all": [*spoken, "y cy", "y di"]} and "lone.wav: has no transcript" in printed


def test_a_folder_for_each_word():
    audio("train/p_nohash_0.wav", "bus/q_nohash_0.wav", "bus/r_nohash_0.wav", "_noise_/n.wav")
    assert read()[1] == {"all": ["bus q", "bus r", "train p"]}
    write("c/validation_list.txt", "bus/q_nohash_0.wav\n")
    write("c/testing_list.txt", "bus/r_nohash_0.wav\n")
    assert read()[1] == {"train": ["train p"], "dev": ["bus q"], "test": ["bus r"]}
    cli("make-folds", "data", "split")  # A closed set has nothing to tune.
    assert [u.field("test") for u in read_data_dir(Path("split/1/test"))] == ["dev", "test"]


def test_a_kaldi_data_folder_with_its_copies_and_an_empty_reference():
    audio("a.wav")
    sets = {"train": "abc", "train_2k": "a", "dev": "d", "test": "ef", "test_hires": "ef"}
    for name, ids in sets.items():
        write(f"c/{name}/wav.scp", "".join(f"{i} a.wav\n" for i in ids))
        write(f"c/{name}/text", "".join(f"{i} {i.strip('f')}\n" for i in ids))
    assert read()[1] == {"train": ["a", "b", "c"], "dev": ["d"], "test": ["", "e"]}


def test_the_names_of_sets():
    names = "TRAIN train_dev train_nodev eval92 testA valid validated latest devon".split()
    assert list(map(part_of, names)) == [*"train dev train test test dev".split(), "", "", ""]


def loaded(source, kind="file"):
    utterance = Utterance("u", Recording("r", kind, str(source)), "s")
    assert probe_all([utterance]) == []
    return load_samples(utterance)


@pytest.mark.parametrize("tag", [35, 20000])
@pytest.mark.parametrize("rate", [48000, 44100, 22050])
def test_an_mp3_without_a_stated_length(tag, rate):
    mp3 = encoded("MP3", np.tile(SAMPLES, 6), rate, bitrate_mode="CONSTANT", compression_level=0.5)
    size = bytes(tag >> shift & 127 for shift in (21, 14, 7, 0))
    path = write("a.mp3", b"ID3\4\0\0" + size + bytes(tag) + mp3.replace(b"Info", bytes(4), 1))
    decoded, _ = soundfile.read(path, dtype="float32")
    assert soundfile.info(path).frames > len(decoded)
    assert loaded(path) == pytest.approx(32768 * decoded, abs=0.1)
    cut_off = Utterance("u", Recording("r", "file", str(write("b.mp3", mp3[: len(mp3) // 2]))), "s")
    assert "truncated" in probe_all([cut_off])[0]


def test_audio_that_was_written_to_a_pipe():
    wav, flac = bytearray(encoded("WAV")), bytearray(encoded("FLAC"))
    wav[40:44] = flac[22:26] = bytes(4)
    for path in (write("a.wav", bytes(wav)), write("a.flac", bytes(flac))):
        assert np.array_equal(loaded(path), SAMPLES)
        assert np.array_equal(loaded(f"cat {path}", "command"), SAMPLES)


def test_an_archive_of_wav_files():
    from lhotse import load_manifest

    first = b"a " + encoded("WAV", SAMPLES[:999])
    write("c/wav.ark", first + b"b " + encoded("WAV"))
    write("c/wav.scp", f"a wav.ark:2\nb wav.ark:{len(first) + 2}\n")
    write("c/text", "a one\nb two\n")
    read()
    assert [len(load_samples(u)) for u in read_data_dir(Path("data/all"))] == [999, 4000]
    assert np.array_equal(
        32768 * load_manifest("data/all/cuts.jsonl.gz")[1].load_audio()[0], SAMPLES
    )


def test_shorten_is_read_by_sph2pipe(monkeypatch):
    header = b"NIST_1A\n   1024\nchannel_count -i 1\nsample_rate -i 8000\nsample_n_bytes -i 2\n"
    write("a.sph", (header + b"sample_coding -s26 pcm,embedded-shorten-v2.00\n").ljust(2000))
    program = write(
        "bin/sph2pipe", f"#!/bin/sh\n{shutil.which('cat')} {write('a.wav', encoded('WAV'))}"
    )
    monkeypatch.setenv("PATH", str(program.parent.absolute()))
    assert "sph2pipe" in probe_all([Utterance("u", Recording("r", "file", "a.sph"), "s")])[0]
    program.chmod(0o755)
    assert np.array_equal(loaded("a.sph"), SAMPLES)


def test_a_command_runs_once_for_the_segments_of_its_recording():
    audio("a.wav")
    write(
        "d/wav.scp",
        "".join(f"{r} echo {r} >&3; cat c/a.wav |\n".replace(">&3", ">>$RUNS") for r in "pq"),
    )
    write("d/segments", "".join(f"u{n} {'pq'[n % 2]} 0.{n} 0.{n + 1}\n" for n in range(4)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "RUNS", "runs")
        cli("make-mfcc", "d")
    assert sorted(Path("runs").read_text().split()) == ["p", "p", "q", "q"]  # once for the length


@pytest.mark.parametrize(
    ("text", "lexicon", "words"),
    [
        ("“Don’t,” she said—twice: 3.5%.", "", "don't she said twice 3.5%"),
        ("Well-known e-mail, Mr. X.", "E-MAIL MR. WELL KNOWN", "WELL KNOWN E-MAIL MR. x"),
        ("HELLO WORLD", "hello world", "hello world"),
        ("¿Qué pasa? [noise] <UNK>, İki.", "", "qué pasa [noise] <UNK> iki"),
        ("यह किला है।", "", "यह किला है"),
        ("你好，世界。", "", "你 好 世 界"),
        ("Sil\u00adbe, می\u200cروم", "", "silbe می\u200cروم"),
        ("aSa asa a: @ {b NA a?", "", "aSa asa a: @ {b NA a?"),
    ],
)
def test_the_normalisation_of_transcripts(text, lexicon, words):
    utterance = Utterance("u", None, "s", text)
    normalise_all([utterance], lexicon.split(), "auto")
    assert utterance.text == words
    assert len((utterance.spelling or text).split()) == len(words.split())


def test_lexicons_with_stress_sentence_ends_and_latin_1():
    text = ';;; # CMUdict 0.07\nA  AH0\nA(1)  AH1\nDÉJÀ  D EY1\n</s> [] sil\nja "a: %E\n'
    found = read_lexicon(write("old", text.encode("latin-1")), strip_stress=True)
    assert [(e.word, *e.phones) for e in found] == [
        ("A", "AH"),
        ("DÉJÀ", "D", "EY"),
        ("ja", "a:", "E"),
    ]


def test_espeak_in_its_own_phones_and_in_a_lexicons():
    assert pronounce(["SCHIFF", "[noise]"], "de") == [Entry("SCHIFF", 1.0, ("ʃ", "ɪ", "f"))]
    known = "cat K AE1 T,bit B IH1 T,sick S IH1 K,bad B AE1 D,far F AA1 R,dab D AE1 B".split(",")
    lexicon = [Entry(word, 1.0, tuple(phones)) for word, *phones in map(str.split, known)]
    found = pronounce(["bar", "kid"], "en-us", lexicon)
    assert [entry.phones for entry in found] == [("B", "AA1", "R"), ("K", "IH1", "D")]


def test_espeak_gives_no_fold_a_word_of_its_test_set():
    audio("a.wav", "b.wav")
    write("c/t.csv", "file,text,speaker\na.wav,eins zwei,p\nb.wav,eins drei,q\n")
    assert "has no language 'xx'" in refused("check-corpus", "--espeak", "xx", "c", "data")
    assert "3 words are model-labelled" in read("--espeak", "de")[0]
    cli("make-folds", "--split", "loso", "data", "split")
    words = {entry.word for entry in read_lexicon(Path("split/q/local/dict/lexicon.txt"))}
    assert words == {"<UNK>", "eins", "zwei"}


ARPA = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99 <s> -0.2
-0.6 </s>
-0.3 sa -0.1
-0.5 Si

\\2-grams:
-0.9 <s> sa
-0.4 sa Si

\\end\\
"""


@pytest.mark.parametrize("pack", [bz2, lzma])
def test_perplexity_and_unknown_words_with_a_compressed_model(pack):
    write("d/text", "a sa Si\nb Si what NA sa\n")
    cli("prepare-lang", write_toy_dictionary("dict"), "<UNK>", "tmp", "lang")
    name = "lm.bz2" if pack is bz2 else "lm.xz"
    cli("make-grammar", "--arpa", write(name, pack.compress(ARPA.encode())), "lang")
    assert "33.33% of 6 words" in cli("measure-perplexity", "d", "lang")
    # The first bigram counts though its back-off path is cheaper.
    logs = [0.9, 0.4, 0.6, 0.2 + 0.5, 0.3, 0.1 + 0.6]
    assert rows("lang/perplexity.tsv")[0]["perplexity"] == f"{10 ** (math.fsum(logs) / 6):.1f}"
    cli("make-grammar", "--loop", "lang")
    assert "perplexity is 6.0" in cli("measure-perplexity", "d", "lang")


@pytest.mark.slow
def test_prose_with_a_dev_set_two_test_sets_noise_and_blank_genders():
    path = write_toy_corpus("c", range(9)) / "table.csv"
    shutil.copy(Path(write_toy_dictionary("dict"), "lexicon.txt"), "c")
    header, *lines = path.read_text().splitlines()
    sets = {"spk06": "dev", "spk07": "test-a", "spk08": "test-b"}
    cells = [line.split(",") for line in lines]
    lines = [
        f"{file},{text.upper()}!,{speaker},{gender.strip('m')},{room},{sets.get(speaker, 'train')}"
        for file, text, speaker, gender, room in cells
    ]
    write(path, "\n".join([f"{header},split", *lines]))
    shell("local/new_recipe.sh", "./r")
    write("r/conf/mono.conf", "num_iters=12\nmax_iter_inc=8\ntotgauss=60\ncmvn=none\n")
    run = Path("r/run.sh").absolute()
    printed = shell(run, "--corpus", "c", "--snrs", "15,clean", "--training", "multi", "--nj", 1)
    assert "errors on data/mfcc/1/dev_multi" in printed and "test-b: the grammar's" in printed
    results = {(r["test"], r["snr"]): float(r["accuracy"]) for r in rows("r/exp/results.tsv")}
    assert set(results) == {(test, snr) for test in ("test-a", "test-b") for snr in ("15", "clean")}
    assert min(results.values()) > 70
    noises = [
        {Path(u.audio.mixture.noise).name for u in read_data_dir(Path(f"r/data/mfcc/1/{part}_15"))}
        for part in ("train", "dev", "test")
    ]
    assert noises[0] == noises[1] != noises[2]
    shell(run, "--stage", 8, "--by", "gender")
    assert {r["test"] for r in rows("r/exp/results.tsv")} == {"f", "none"}
    data, lang = "r/data/mfcc/1/dev_clean", "r/data/lang/1"
    cli("align-si", data, lang, "r/exp/mono_mfcc_multi", "ali")
    cli("get-train-ctm", data, lang, "ali")
    aligned = [line.split()[4] for line in Path("ali/ctm").read_text().splitlines()]
    assert aligned == [w for c in cells if c[2] == "spk06" for w in f"{c[1].upper()}!".split()]


@pytest.mark.parametrize(
    ("seconds", "unwritten", "is_whole"), [(2, 0.045, True), (0.4, 0.045, False), (9, 0.2, False)]
)
def test_a_header_may_count_a_recorders_last_buffers(seconds, unwritten, is_whole):
    lacking = round(unwritten * 16000)
    write("a.wav", tone(seconds, 16000)[: -2 * lacking])
    utterance = Utterance("a", Recording("a", "file", "a.wav"), "ann")
    problems = probe_all([utterance], check=True)
    if is_whole:
        assert not problems and len(load_samples(utterance)) == seconds * 16000 - lacking
    else:
        assert "truncated" in problems[0]
