"""AURORA 2 as a test bed: users' programs and folders, relative improvements, and DigitBench."""

import shlex
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.corpora.aurora2 import digit_bench
from icefall_ext.corpora.aurora2.layout import FOLDERS
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.loading import load_samples
from icefall_ext.features.htk import write_htk
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.store import FeatureStore
from icefall_ext.scoring.counts import Counts, Key
from tests.support import cli, refused, rows, shell, write
from tests.test_aurora2 import RUN, reported, scored

TONE = np.round(900 * np.sin(np.arange(8000) / 7)).astype(np.int16)
AUDIO = {"a": ("TESTA/N1/FAK_1A", TONE), "b": ("TESTB/N1/FAK_1A", -TONE[:6400])}
PROGRAM = """import array, struct, sys, wave
form, order, source, target = sys.argv[1:]
x = array.array("h", wave.open(source).readframes(99999) if form == "wav" else open(source, "rb").read())
if form == "big": x.byteswap()
values = [v for t in range(0, min(len(x), 6000), 160) for v in x[t : t + 2]]
header = struct.pack(order + "iihH", len(values) // 2, 200000, 8, 6 + 0o400)
open(target, "wb").write(header + struct.pack(f"{order}{len(values)}f", *values))
"""  # noqa: E501


@pytest.fixture
def data():
    for name, samples in AUDIO.values():
        soundfile.write(write(f"corpus/{name}.wav", ""), samples, 8000)
    lines = (f"{key} corpus/{name}.wav\n" for key, (name, _) in AUDIO.items())
    return write("data/wav.scp", "".join(lines)).parent


def stored(data):
    return list(FeatureStore(data, list(AUDIO)).read([0, 1]))


@pytest.mark.parametrize("words", ["wav > {in}", "big > {raw}", "little < {raw-le}"])
def test_a_program_reads_16_bits_writes_htk_and_drops_frames(words, data):
    form, order, source = words.split()
    write("fe.py", PROGRAM.replace("[1:]\n", f"[1], '{order}', *sys.argv[2:]\n"))
    command = shlex.join([sys.executable, "-S", "fe.py", form, source, "{out}"])
    cli("make-feats", "--front-end", command, data)
    assert np.array_equal(stored(data)[1], -TONE[:6080].reshape(-1, 160)[:, :2])
    kind = FeatureKind.read(data)
    assert (kind.htk_kind, kind.frame_shift, kind.options["drop_frames"]) == ("MFCC_D", 0.02, True)
    assert "done" not in cli("make-feats", "--front-end", command, data)


def test_a_function_may_drop_frames_and_bring_deltas_but_not_hide_its_shift(data):
    write("f.py", "def vad(x, r): return x[:5600:80, None]\ndef slow(x, r): return x[::160, None]")
    cli("make-feats", "--front-end", "f.py:vad", "--has-deltas", "true", data)
    assert FeatureKind.read(data).has_deltas and FeatureKind.read(data).options["drop_frames"]
    assert "--frame-shift" in refused("make-feats", "--front-end", "f.py:slow", data)
    cli("make-feats", "--front-end", "f.py:slow", "--frame-shift", 20, data)
    assert "drop_frames" not in FeatureKind.read(data).options
    assert "wrote no file" in refused("make-feats", "--front-end", "true {in} {out}", data)


def write_mirror(spell=lambda name: f"{name}.mfc", offset=0):
    for name, samples in AUDIO.values():
        values = samples.reshape(-1, 80)[:, :3] + offset
        write_htk(write(f"my feats/{spell(name)}", ""), values, 0.01, "MFCC_E")


@pytest.mark.parametrize("spell", ["{}.mfc".format, "corpus/{}.wav.htk".format, str.lower])
def test_a_folder_of_htk_files_is_followed(spell, data):
    write("my feats/TESTA/N1/FAK_1A.lab", "one")
    for offset in (0, 1):
        write_mirror(spell, offset)
        cli("make-feats", "--front-end", "my feats", data)
        assert np.array_equal(stored(data)[1], offset - TONE[:6400].reshape(-1, 80)[:, :3])
        assert "done" not in cli("make-feats", "--front-end", "my feats", data)
    cli("make-feats", "--front-end", "my feats+heq", data)
    assert np.abs(stored(data)[0]).max() < 3


def test_segments_are_cut_from_ready_features(data):
    write_mirror()
    write(data / "segments", "a a 0.2 0.5\nb b 0 0.8\n")
    cli("make-feats", "--front-end", "my feats", data)
    assert np.array_equal(stored(data)[0], TONE.reshape(-1, 80)[20:50, :3])


def test_no_file_of_a_mirror_stands_in_for_another(data):
    write_mirror()
    step = ("make-feats", "--front-end", "my feats", data)
    write("my feats/TESTB/N1/FAK_1A.mfc", struct.pack(">iihH", 9, 100000, 12, 70))
    assert "not a whole HTK" in refused(*step)
    Path("my feats/TESTB/N1/FAK_1A.mfc").unlink()
    assert "TESTB/N1/FAK_1A.wav has no counterpart" in refused(*step)
    assert "would share" in refused("make-feats", "--front-end", "my feats/TESTA", data)
    cli("add-noise", data, "noisy")
    assert "is a mixture" in refused(*step[:-1], "noisy")
    assert "yet to mix" in refused("add-noise", "--process", "corpus", data, "noisy")


@pytest.mark.parametrize("form", ["wav", "flac", ">i2", "<i2"])
def test_a_folder_of_enhanced_audio_replaces_the_corpus(form, data):
    for divisor in (2, 3):
        for name, samples in AUDIO.values():
            enhanced = samples[:-50] // divisor
            if form.isalpha():
                soundfile.write(write(f"enhanced/{name}.{form}", ""), enhanced, 8000)
            else:
                write(f"enhanced/{name}.08", enhanced.astype(form).tobytes())
        cli("process-audio", "--process", "enhanced", data, "out")
        first, second = read_data_dir(Path("out"))
        assert first.id == "a" and np.array_equal(load_samples(second), enhanced)


@pytest.mark.parametrize(("size", "rate", "cause"), [(8000, 16000, "Hz"), (99, 8000, "samples")])
def test_enhanced_audio_keeps_its_rate_and_length(size, rate, cause, data):
    for name, _ in AUDIO.values():
        soundfile.write(write(f"enhanced/{name}.wav", ""), TONE[:size], rate)
    assert cause in refused("process-audio", "--process", "enhanced", data, "out")


@pytest.mark.slow
def test_the_recipe_adds_the_baseline_and_tells_folders_from_front_ends():
    for name in ("mine", "afe", "enhanced"):
        Path(name).mkdir()
    options = ("--work-dir", "w", "--dry-run", "true", "--training", "clean", "--systems", "mono")
    lines = shell(RUN, *options, "--features", "afe,./afe,mine+heq,afe-drop+mva,cat {raw} {out}")
    for expected in (
        "--front-end afe data/afe/test",
        f"--front-end {Path.cwd()}/afe data/user-afe/test",
        f"--front-end {Path.cwd()}/mine --normalise heq data/user-mine-heq/test",
        "--front-end afe --drop-frames true --normalise mva data/afe-drop-mva/test",
        "{out}' data/user-cat/test",
        "data/wi007/train_clean data/lang_words exp/baseline_clean",
    ):
        assert expected in lines
    assert "exp/baseline_clean" in shell(RUN, *options, "--process", "enhanced")
    assert "exp/baseline" not in shell(RUN, *options)
    both = ("--features", "mine", "--process", "enhanced")
    assert "cannot change the ready features" in shell(RUN, *options, *both, ok=False)


def by_speaker(name, errors, **labels):
    """Write scores in which ``errors(folder, n)`` is the number of speaker n's in 100 words."""
    tests = [(name, f, n) for name, f in FOLDERS.items() if f.part == "test" for n in range(8)]
    keys = [Key(name, folder.snr, f"s{n}", "") for name, folder, n in tests]
    values = np.array([[100, errors(folder, n), 0, 0] for _, folder, n in tests])
    Counts.gather(keys, values).write(decode := scored(name, **labels))
    return decode


def test_improvements_are_paired_and_written_three_ways():
    CorpusFacts("aurora2", synthetic=True).write(Path())
    shares = {"A": 2, "B": 3, "C": 5}  # quarters of the baseline's errors, for every speaker
    decodes = [
        by_speaker("base", lambda f, n: 4 * n * (f.snr != "clean")),
        by_speaker("mine", lambda f, n: shares[f.test_set] * n, features="a_b"),
        by_speaker("aided", lambda f, n: 14, process="aid"),
        by_speaker("alone", lambda f, n: n, features="afe", train="clean"),
    ]
    cli("report-improvement", ".", "exp", *decodes)
    found = rows("exp/improvement.tsv")
    assert " ".join(found[0]) == (
        "system features process train set wer baseline_wer relative_improvement"
    )
    assert [(r["set"], float(r["relative_improvement"])) for r in found[:4]] == [
        *zip(["A", "B", "C", "all"], [50, 25, -25, 25], strict=True)
    ]
    assert [found[3][name] for name in ("wer", "baseline_wer")] == ["10.5", "14"]
    assert [r["process"] for r in found[4:]] == ["aid"] * 4 and "stand-in" in found[0]["features"]
    latex = Path("exp/improvement.tex").read_text()
    assert r"a\_b &  & 7.00 & 10.50 & 17.50 & 10.50 & 50.0 & 25.0 & $-$25.0 & 25.0 & 25.0" in latex
    assert "stand-in" in latex and {line.count("&") for line in latex.splitlines()} == {0, 4, 11}
    lines = reported(*decodes)
    assert any(line.startswith("baseline a_b multi 50.0 (50.0 to 50.0) 25.0") for line in lines)
    assert f"0-20 {'50.0 ' * 4}{'25.0 ' * 4}-25.0 -25.0 50.0 25.0 -25.0 25.0 25.0 to 25.0" in lines
    low, high = rows("exp/report/tables/improvement.tsv")[1]["all"][5:-1].split(" to ")
    assert float(low) < -20 and float(high) > 20
    cli("report-improvement", ".", "exp", *decodes[1:])
    assert not list(Path("exp").glob("improvement.*"))


def test_digit_bench_is_a_copy_that_the_recipe_reads(monkeypatch):
    monkeypatch.setitem(digit_bench.SIZES, "tiny", (20, 1))
    rng, noises = np.random.default_rng(0), digit_bench.NOISES["A"] + digit_bench.NOISES["B"]
    for name in ("an4/an1-fash-b", "fsdd/0_theo_1", "fsdd/7_theo_1", *map("n/{}".format, noises)):
        soundfile.write(write(f"{name}.wav", ""), rng.normal(0, 0.1, 4000), 16000)
    ctm = write("words.ctm", "an1-fash-b 1 0.0 0.1 OH\nan1-fash-b 1 0.1 0.1 ENTER\n")
    step = ("make-digit-bench", "--size", "tiny", "an4", ctm, "fsdd", "n")
    assert "this is not the corpus of our published figures" in cli(*step, "corpus")
    assert "also in training" not in cli("check-aurora2", "corpus", "data")
    clean, noisy = (
        np.fromfile(next(Path("corpus/SPEECHDATA/TESTB", name).iterdir()), ">i2") / 32767
        for name in ("CLEAN1", "N1_SNR10")
    )
    assert 20 * np.log10(0.03 / (noisy - clean).std()) == pytest.approx(10, abs=0.1)
    Path("n/rain.wav").unlink()
    assert "rain" in refused(*step, "other")
