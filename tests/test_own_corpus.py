"""A user's own corpus: every way to describe it, its report, its recipe, and recognition."""

import math
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile

import icefall_ext
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.lang.ngrams import estimate_ngrams
from tests.support import SHARED, cli, redone, refused, rows, shell, table, wer, write
from tests.toy import RATE, write_toy_corpus, write_toy_data, write_toy_dictionary


def prepare(corpus, *options):
    printed = cli("check-corpus", *options, corpus, "data")
    cli("prepare-corpus", *options, corpus, "data")
    return printed


def described(part="all"):
    found = read_data_dir(Path("data", part))
    return [(Path(u.recording.source).name, u.text, u.speaker) for u in found]


@pytest.fixture
def corpus():
    return write_toy_corpus("my cörpus", range(4), each=3)


def test_a_table_as_spreadsheets_save_it(corpus):
    prepare(corpus)
    clean = read_data_dir(Path("data/all"))
    assert (len(clean), clean[0].conditions, clean[0].gender) == (12, {"room": "NA"}, "m")
    header, *lines = (corpus / "table.csv").read_text().replace(",", ";").splitlines()
    lines = [line.replace("wav/", "wav\\" if n % 2 else "") for n, line in enumerate(lines)]
    saved = ["My corpus;;;;", ";;;;", header.title(), *reversed(lines), lines[0], ";;;;"]
    write(corpus / "table.csv", "\ufeff" + "\r\n".join(saved))
    write(corpus / "._table.csv", b"\0\5")
    prepare(corpus)
    assert read_data_dir(Path("data/all")) == clean


def test_segments_splits_and_decomposed_file_names(corpus):
    (corpus / "wav/spk00-0.wav").rename(corpus / unicodedata.normalize("NFD", "wav/café.wav"))
    text = "file;text;speaker;start;end;split\ncafé.wav;null;A B;0;0,2;Train\n"
    text += "café.wav;NA;1_2;0,2;;test\n"
    write(corpus / "table.csv", text)
    prepare(corpus)
    (train,), (test,) = (read_data_dir(Path("data", part)) for part in ("train", "test"))
    assert (train.speaker, train.text, train.duration) == ("A_B", "null", 0.2)
    assert (test.speaker, test.text, test.start) == ("1_2", "NA", 0.2)


@pytest.mark.parametrize("form", ["kaldi", "cuts", "supervisions"])
def test_kaldi_directories_and_lhotse_manifests(form):
    from lhotse import load_manifest

    for part, speakers in (("train", [0, 1]), ("test", [2, 3])):
        data = write_toy_data(f"recipe/data/{part}", speakers, each=2)
        write(data / "utt2spk", (data / "utt2spk").read_text().replace(" spk02", " spk01"))
        cli("export-data-dir", "--format", "lhotse", data, part)
        write(data / "wav.scp", (data / "wav.scp").read_text().replace(f"{Path.cwd()}/recipe/", ""))
        cuts = load_manifest(f"{part}/cuts.jsonl.gz")
        Path("manifests").mkdir(exist_ok=True)
        if form == "cuts":
            cuts.to_file(f"manifests/toy_cuts_{part}.jsonl.gz")
        else:
            for kind, manifest in zip(
                ("recordings", "supervisions"), cuts.decompose(), strict=False
            ):
                manifest.to_file(f"manifests/toy_{kind}_{part}.jsonl")
    prepare("recipe/data" if form == "kaldi" else "manifests")
    text, speakers = table("recipe/data/test/text"), table("recipe/data/test/utt2spk")
    assert described("test") == [(f"{name}.wav", text[name], speakers[name]) for name in text]
    cli("make-folds", "data", "data/split")
    assert (
        "1 test speakers are also in training: spk01" in Path("data/split/corpus.json").read_text()
    )


def test_one_report_has_every_problem(corpus):
    wav = corpus / "wav"
    write(wav / "spk00-0.wav", b"")
    write(wav / "spk00-1.wav", (wav / "spk00-1.wav").read_bytes()[:999])
    soundfile.write(wav / "spk00-2.wav", np.full(800, np.nan), RATE, "FLOAT")
    soundfile.write(wav / "spk01-0.wav", np.ones((800, 2)) / 4, RATE)
    soundfile.write(wav / "spk01-1.wav", np.ones(800) / 4, 16000)
    soundfile.write(wav / "spk01-2.wav", np.zeros(601 * RATE, "int16"), RATE)
    more = "gone.wav,sa,x,m,a\nwav/spk02-0.wav,other,spk02,m,a\nwav/spk02-1.wav,,x,m,a\n"
    write(corpus / "table.csv", (corpus / "table.csv").read_text() + more)
    write(corpus / "lexicon.txt", "sa s a\n")
    text = (corpus / "table.csv").read_text()
    write(corpus / "table.csv", text.replace(",spk03,", ",SPK03.,", 1))
    message = refused("check-corpus", "--grammar", "closed", corpus, "data")
    causes = ["not readable", "truncated", "not finite", "2 channels", "16000 Hz", "limit is 600 s"]
    causes += ["csv:14: 'gone.wav'", "csv:15", "csv:16: no text", "lacks usi (", "SPK03. and spk03"]
    assert [cause for cause in causes if cause not in message] == []
    assert not Path("data/corpus.json").exists()
    assert "spk00-0.wav: not readable" in refused("prepare-corpus", corpus, "data")


def test_doubts_do_not_stop_the_run(corpus):
    soundfile.write(corpus / "wav/spk00-0.wav", np.zeros(4000), RATE)
    soundfile.write(corpus / "wav/spk00-1.wav", np.sign(np.sin(np.arange(4000))), RATE)
    write(corpus / "table.csv", (corpus / "table.csv").read_text().replace(",sa", ",Sa", 1))
    prepare(corpus)
    report = Path("data/validation.txt").read_text()
    assert all(part in report for part in ("digital silence", "is clipped", "Sa and sa count as"))


def test_the_units_and_the_grammar_are_chosen_and_named(corpus):
    assert "The models are letters" in prepare(corpus)
    assert "aSa a s a" in Path("data/local/dict/lexicon.txt").read_text()
    assert "5 whole words" in prepare(corpus, "--units", "words")
    shutil.copy(Path(write_toy_dictionary("dict"), "lexicon.txt"), corpus)
    printed = prepare(corpus)
    assert "phones of lexicon.txt" in printed and "a loop of all words" in printed
    assert "no table" in refused("check-corpus", "dict", "data")
    assert "Give --corpus" in refused("check-corpus", "", "data")


@pytest.mark.parametrize(("split", "count"), [("loso", 4), ("2", 2), ("auto", 1)])
def test_folds_share_no_speaker_and_test_each_once(corpus, split, count):
    prepare(corpus)
    cli("make-folds", "--split", split, "data", "split")
    tested = []
    for fold in Path("split/folds").read_text().split():
        train, test = (
            {u.speaker for u in read_data_dir(Path("split", fold, p))} for p in ("train", "test")
        )
        assert not train & test and len(train | test) == 4
        tested += test
    assert len(tested) == len(set(tested)) == (4 if count > 1 else 1)


@pytest.mark.parametrize(("lexicon", "offered"), [("", "Si sa"), ("sa s\nSi S\nNA u", "NA Si sa")])
def test_a_word_that_only_the_test_speaker_says_gets_no_model(corpus, lexicon, offered):
    said = {"spk00-0": "sa", "spk00-1": "Si", "spk01-0": "sa", "spk01-1": "NA"}
    lines = [f"wav/{name}.wav,{word},{name[:5]}\n" for name, word in said.items()]
    write(corpus / "table.csv", "file,text,speaker\n" + "".join(lines))
    prepare(corpus, *(["--lexicon", write("mine", lexicon)] if lexicon else ["--units", "words"]))
    cli("make-folds", "--split", "loso", "data", "split")
    assert Path("split/spk01/local/closed_set.txt").read_text().split() == offered.split()
    notes = Path("split/corpus.json").read_text()
    assert ("only in the test set" in notes) == bool(lexicon) and "3 whole words" not in notes
    assert "w:NA" not in Path("split/spk01/local/dict/lexicon.txt").read_text()


def test_a_transcript_outside_the_closed_set_counts_as_an_error(toy):
    shutil.copytree(toy / "lang", "lang")
    cli("make-grammar", "--closed-set", write("set.txt", "sa\nSi\n"), "lang")
    cli("mkgraph", "lang", toy / "mono", "graph")
    printed = cli("decode", "--model", toy / "mono", "graph", toy / "test", "decode")
    texts = table(toy / "test/text").values()
    assert "count as errors" in printed
    assert wer("decode") == pytest.approx(
        100 * np.mean([t not in ("sa", "Si") for t in texts]), 1e-3
    )


@pytest.mark.parametrize(
    "history", [(), ("<s>",), ("a",), ("c",), ("<s>", "a"), ("a", "b"), ("b", "b")]
)
def test_an_estimated_model_sums_to_one(history):
    ngrams = estimate_ngrams([["a", "b"], ["a", "a", "b", "?"], ["b"]], ["a", "b", "c"], 3)

    def chance(gram):
        if gram in ngrams[len(gram)]:
            return 10 ** ngrams[len(gram)][gram][0]
        return 10 ** ngrams[len(gram) - 1].get(gram[:-1], (0, 0))[1] * chance(gram[1:])

    assert math.fsum(chance((*history, word)) for word in ("a", "b", "c", "</s>")) == pytest.approx(
        1
    )
    assert chance(("b",)) == pytest.approx(0.75 * 3 / 9 + 0.25 / 4)


@pytest.mark.parametrize("system", ["mono", "tri3"])
def test_recognition_of_files_and_of_arrays(toy, system):
    files, text = sorted(toy.glob("test/wav/spk20*")), table(toy / "test/text")
    assert cli("recognize", toy / system, *files) == "".join(
        f"{f}\t{text[f.stem]}\n" for f in files
    )
    recognizer = icefall_ext.Recognizer(toy / system)
    for dtype in ("float64", "int16"):
        signals = [soundfile.read(path, dtype=dtype)[0] for path in files]
        found = recognizer.recognize_all(signals, RATE, same_speaker=True)
        assert found == [text[path.stem].split() for path in files]
    assert recognizer.recognize(np.zeros(10), RATE) == []
    for bad, message in (
        (np.zeros((9, 2)), "one channel"),
        (np.full(9, 9e3), "full scale"),
        ([np.nan], "finite"),
    ):
        with pytest.raises(icefall_ext.UserError, match=message):
            recognizer.recognize(bad, RATE)


def test_recognition_names_both_rates_and_resamples_on_request(toy):
    from scipy.signal import resample

    samples, _ = soundfile.read(toy / "test/wav/spk20-0.wav")
    soundfile.write("fast.wav", resample(samples, 2 * len(samples)), 2 * RATE)
    assert "fast.wav is at 16000 Hz, and the model at 8000 Hz" in refused(
        "recognize", toy / "mono", "fast.wav"
    )
    assert (
        cli("recognize", "--resample", toy / "mono", "fast.wav").split()[1:]
        == table(toy / "test/text")["spk20-0"].split()
    )


FRONT_END = """import numpy as np
def bands(samples, rate):
    frames = np.lib.stride_tricks.sliding_window_view(samples, 160)[::80] * np.hanning(160)
    return np.log(np.abs(np.fft.rfft(frames))[:, :80].reshape(-1, 16, 5).sum(axis=2) + 1e-3)
"""


@pytest.mark.slow
def test_a_new_recipe_with_noise_a_bigram_and_the_users_own_front_end():
    corpus = write_toy_corpus("read only", range(6))
    shutil.copy(Path(write_toy_dictionary("dict"), "lexicon.txt"), corpus)
    before = {path: path.stat().st_mtime_ns for path in corpus.rglob("*")}
    shell("local/new_recipe.sh", "./my recipe")
    run = Path("my recipe/run.sh").absolute()
    write("my recipe/conf/mono.conf", "num_iters=12\nmax_iter_inc=8\ntotgauss=60\n")
    write("mine.py", FRONT_END)
    options = ("--features", "mine.py:bands", "--snrs", "0,clean", "--training", "clean,multi")
    shell(run, "--corpus", corpus, "--grammar", "bigram", "--by", "gender", *options)
    accuracy = {
        (r["train"], r["snr"]): float(r["accuracy"]) for r in rows("my recipe/exp/results.tsv")
    }
    assert len(accuracy) == 4 and accuracy["clean", "clean"] > 90
    assert accuracy["clean", "0"] < accuracy["multi", "0"]
    assert {path: path.stat().st_mtime_ns for path in corpus.rglob("*")} == before

    model, wav = "my recipe/exp/mono_mine.py-bands_clean", corpus / "wav/spk00-0.wav"
    assert "needs your own front end" in refused("recognize", model, wav)
    assert cli("recognize", "--front-end", "mine.py:bands", model, wav).split("\t")[1].strip()

    assert redone(shell(run)) == []
    write(corpus / "lexicon.txt", (corpus / "lexicon.txt").read_text() + "sa S a\n")
    products = {step.split()[0] for step in redone(shell(run))}
    assert {"lang", "model", "graph", "hypotheses", "scores"} <= products
    assert not products & {"audio", "features", "feature_cuts", "data"}

    assert "Phone recognition" in shell(run, "--phones", "--snrs", "clean", "--training", "clean")
    results = rows("my recipe/exp/results.tsv")
    assert {r["unit"] for r in results if float(r["accuracy"]) > 80} == {"word", "phone"}


@pytest.mark.slow
@pytest.mark.shared
def test_fsdd_by_the_manual():
    names = sorted(path.name for path in SHARED.glob("data/fsdd/recordings/*.flac"))
    lines = [f"{name},{name[0]},{name.split('_')[1]}\n" for name in names]
    write("fsdd.csv", "file,text,speaker\n" + "".join(lines))
    shell("local/new_recipe.sh", "./fsdd")
    shell(
        Path("fsdd/run.sh").absolute(),
        "--corpus",
        SHARED / "data/fsdd",
        "--table",
        "fsdd.csv",
        "--split",
        "loso",
    )
    (result,) = rows("fsdd/exp/results.tsv")
    assert (result["N"], result["D"], result["I"]) == ("3000", "0", "0")
    assert float(result["accuracy"]) > 82  # without any knowledge of the test speaker
