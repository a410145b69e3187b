"""The noise-robust systems: Gabor filters and their search, the tandem, MMI and the oracle."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext import Recognizer
from icefall_ext.corpora.aurora2.layout import FOLDERS
from icefall_ext.features.front_ends import Combined, Denoised, Gabor
from icefall_ext.features.gabor import GaborFilters, template_of
from icefall_ext.features.gabor_set import SHIPPED, GaborFilter, read_filters
from icefall_ext.features.tandem import NetworkInput
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.gmm.mixtures import Gmm
from icefall_ext.models.gmm.mmi import extended_update
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.options import SelectionOptions
from icefall_ext.models.tandem.filter_selection import (
    Examples,
    LinearClassifier,
    random_filter,
    select_filters,
)
from tests.support import ROOT, cli, refused, rows, shell, table, wer, write
from tests.toy import LEXICON, RATE, whistle

HEADER = "band,temporal_hz,cycles_per_band,frames,bands,part\n"
NORMALISED = ("--cmvn", "utterance", "--norm-vars", "--variance-floor", 0.3)


def test_filters_are_hann_windowed_waves_that_ignore_the_level():
    wave = template_of(GaborFilter(11, 10.0, 0.1, 21, 9, "real"))
    window = np.outer(np.hanning(23)[1:-1], np.pad(np.hanning(11)[1:-1], 7))
    carrier = np.exp(0.2j * np.pi * np.add.outer(np.arange(-10, 11), np.arange(-11, 12)))
    mean = (window * carrier).sum() / window.sum()
    assert np.allclose(wave, window * (carrier - mean) / window.sum())

    rng = np.random.default_rng(0)
    filters = [random_filter(SelectionOptions(), rng) for _ in range(60)]
    spectra = Ragged.of([rng.normal(size=(count, 23)) for count in (3, 0, 300)])
    values = GaborFilters(filters)(spectra)
    assert np.allclose(
        GaborFilters(filters)(spectra.with_values(spectra.values + 9)), values, atol=1e-4
    )
    padded = np.pad(spectra[2], ((50, 50), (0, 0)), "edge")
    for one, found in zip(filters, values[3 + 20], strict=True):
        reach = len(template_of(one)) // 2
        output = (template_of(one) * padded[70 - reach : 71 + reach]).sum()
        parts = {"real": output.real, "imaginary": output.imag, "magnitude": abs(output)}
        assert found == pytest.approx(parts[one.part], abs=1e-5)


def test_a_table_of_filters_is_read_as_saved_or_refused_by_line():
    assert len(set(read_filters(SHIPPED))) == 80
    saved = "\ufeffMine;\r\nBand;Temporal Hz;Cycles per band;Frames;Bands;Part\r\n3;2,5;0;40;5;Real"
    assert read_filters(write("f.csv", saved)) == [GaborFilter(3, 2.5, 0, 40, 5, "real")]
    for line, message in {
        "23,2,0,9,3,real": "f.csv:2: band '23' is outside 0 to 22",
        "2.5,2,0,9,3,real": "no whole number",
        "2,2,0,900,3,real": "frames '900' is outside",
        "2,0,0,9,3,real": "nothing is left",
        "2,2,0,9,3,phase": "not one of real, imaginary, magnitude",
        "2,2,0,9,3,real\n" * 1001: "the limit is 1000",
    }.items():
        assert message in refused(
            "draw-gabor-filters", "--filter-set", write("f.csv", HEADER + line), "p"
        )
    cli("draw-gabor-filters", "--count", 2, "picture")
    assert Path("picture/filters.pdf").read_bytes().startswith(b"%PDF")


def test_relevance_is_the_error_of_training_again_without_a_feature():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=200)
    values = rng.normal(size=(4, 200)) + np.outer([2, 1, 0, 1], classes)
    classifier = LinearClassifier(classes, 4)
    for place, own in enumerate(values):
        classifier.put(place, own.astype(np.float32))

    def error(kept):
        squares = np.linalg.lstsq(np.vstack([kept, np.ones(200)]).T, np.eye(3)[classes], None)[1]
        return np.sqrt(squares.sum() / 200)

    whole, without = classifier.errors()
    assert whole == pytest.approx(error(values), abs=1e-4)
    assert without == pytest.approx([error(np.delete(values, k, 0)) for k in range(4)], abs=1e-4)


def test_the_search_finds_the_filters_that_tell_the_classes_apart():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=400)

    def outputs(filters):
        signal = np.outer(classes, [one.band == 7 for one in filters])
        return (signal + rng.normal(size=signal.shape)).astype(np.float32)

    options = SelectionOptions(num_filters=4, substitutions=300)
    found = select_filters(Examples(outputs, classes), options, rng)
    assert [one.band for one in found.filters] == [7] * 4
    assert found.relevance == sorted(found.relevance, reverse=True) and found.relevance[-1] > 0
    assert (np.diff(found.errors) < 1e-6).all() and found.errors[-1] < 0.8 * found.errors[0]


def test_online_normalisation_forgets_an_offset_and_never_looks_ahead():
    normalise = NetworkInput(np.zeros(1, "f"), np.ones(1, "f"), np.array(0.02), np.array([], int))
    values = np.random.default_rng(0).normal(30, 5, (2000, 1))
    whole, start = normalise(Ragged.of([values, values[:100]]))
    assert np.array_equal(whole[:100], start) and whole[0] > 3
    assert abs(whole[1000:].mean()) < 0.1 and 0.9 < whole[1000:].std() < 1.1


def test_subtraction_and_masking_each_bring_noisy_cepstra_closer_to_clean_ones():
    rng = np.random.default_rng(0)
    clean = 32768 * whistle(["sa", "usi"], 1, rng)[0]
    signals = Ragged.of([clean, clean + rng.normal(0, 1000, len(clean))])

    def distance(**options):
        return np.std(np.subtract(*Denoised(**options).extractor(RATE)(signals)))

    neither = distance(spectral_floor=1, masking_db=200)
    assert distance(spectral_floor=1) < 0.9 * neither and distance() < 0.9 * distance(
        spectral_floor=1
    )
    both = [kind().extractor(RATE)(signals).values for kind in (Gabor, Denoised)]
    assert np.array_equal(Combined().extractor(RATE)(signals).values, np.hstack(both))


@pytest.fixture(scope="module")
def robust(toy, tmp_path_factory):
    """Filters found on the toy corpus, its features by them, and a tandem network."""
    folder, labels = tmp_path_factory.mktemp("robust"), toy / "train/phones.ctm"
    for name in ("log-mel", "gabor", "combined"):
        for part in ("train", "test")[: 1 + (name != "log-mel")]:
            cli("copy-data-dir", toy / part, folder / name / part)
            own = ("--filter-set", folder / "filters.tsv") * (name != "log-mel")
            cli("make-feats", "--front-end", name, *own, folder / name / part)
        if name == "log-mel":
            sizes = ("--num-filters", 12, "--substitutions", 100, "--max-frames", 2000)
            cli("select-gabor-filters", *sizes, "--labels", labels, folder / name / "train", folder)
    cli("train-tandem", "--hidden-units", 40, folder / "gabor/train", labels, folder / "tandem")
    write(folder / "schedule", "train 5\nsplit 2 <nonsilence>\ntrain 2\n")
    return folder


@pytest.mark.parametrize(
    ("name", "options", "dim"),
    [
        ("gabor", ("--tandem-dim", 9, "--cmvn", "speaker"), 9),
        ("combined", ("--lda-dim", 10, "--lda-context", 1), 10),
    ],
)
def test_a_tandem_model_recognises_and_needs_nothing_else(name, options, dim, robust, toy):
    shutil.copytree(robust / "tandem", "tandem")
    data = robust / name
    train = ("train-words", *NORMALISED, *options, "--tandem", "tandem", robust / "schedule")
    cli(*train, data / "train", toy / "lang", "model")
    cli(*train, "--nj", 1, data / "train", toy / "lang", "again")
    assert Path("model/model.npz").read_bytes() == Path("again/model.npz").read_bytes()
    assert Model.read(Path("model")).gmm.dim == dim
    cli("mkgraph", toy / "lang", "model", "model/graph")
    shutil.rmtree("tandem")
    assert str(robust) not in json.dumps(
        json.loads(Path("model/model.json").read_text())["features"]
    )
    cli("decode", "model/graph", data / "test", "model/decode")
    assert wer("model/decode") < 15
    samples, rate = soundfile.read(toy / "test/wav/spk20-1.wav")
    assert (
        Recognizer("model").recognize(samples, rate) == table(toy / "test/text")["spk20-1"].split()
    )
    assert "HTK" in refused("export-htk", "model", "htk")


def test_the_seed_decides_the_tandem_network(robust, toy):
    inputs = ("--hidden-units", 40, robust / "gabor/train", toy / "train/phones.ctm")
    for seed in ("0", "1"):
        cli("train-tandem", "--seed", seed, *inputs, seed)
    first, same, other = (Path(d, "tandem.npz").read_bytes() for d in (robust / "tandem", "0", "1"))
    assert first == same != other
    assert json.loads(Path("0/tandem.json").read_text())["training_accuracy"] > 50


def test_a_stored_tandem_model_is_applied_without_torch():
    model = ROOT / "tests/data/networks_v1/tandem"
    code = (
        "import sys; from pathlib import Path; import numpy as np; "
        "from icefall_ext.kernels.ragged import Ragged; "
        "from icefall_ext.models.gmm.model import Model; "
        "model = Model.read(Path(sys.argv[1])); "
        "frames = model.pipeline.apply(Ragged.of([np.ones((9, model.stored_dim))])).values; "
        "print(frames.shape == (9, model.gmm.dim), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, model], cwd=ROOT, text=True)
    assert printed == "True False\n"


def test_triphones_keep_their_aligners_network(robust, toy):
    data, lang, quick = robust / "gabor/train", toy / "lang", ("--num-iters", 5)
    cli("train-mono", *quick, "--tandem", robust / "tandem", data, lang, "mono")
    cli("align-si", data, lang, "mono", "ali")
    cli("train-deltas", *quick, 20, 30, data, lang, "ali", "tri")
    assert Model.read(Path("tri")).pipeline.tandem.dims == (12, 15)


def test_unfit_inputs_are_refused(robust, toy):
    spectra, data, lang = robust / "log-mel/train", robust / "gabor/train", toy / "lang"
    assert "--front-end log-mel" in refused("select-gabor-filters", data, "out")
    assert "not a few isolated words" in refused("select-gabor-filters", spectra, "out")
    assert "LOW,HIGH" in refused("select-gabor-filters", "--temporal-hz", "9,3", spectra, "out")
    assert "labels no frame" in refused("train-tandem", data, write("a.ctm", "x 1 0 1 a\n"), "out")
    assert "one label" in refused("train-tandem", data, write("a.ctm", "spk00-0 1 0 1 a\n"), "out")
    assert "do not exist" in refused("train-tandem", data, "none.ctm", "out")
    assert "train_tandem.sh" in refused("train-mono", "--tandem", "none", data, lang, "out")
    tandem = ("train-mono", "--tandem", robust / "tandem")
    assert "front end is gabor" in refused(*tandem, toy / "train", lang, "out")
    cli("copy-data-dir", toy / "test", "other")
    cli("make-feats", "--front-end", "combined", "other")
    assert "have different filters" in refused(*tandem, "other", lang, "out")


def test_the_search_sums_isolated_words(robust):
    cli("copy-data-dir", robust / "log-mel/train", "words")
    firsts = (f"{name} {text.split()[0]}\n" for name, text in table("words/text").items())
    write("words/text", "".join(firsts))
    cli("select-gabor-filters", "--num-filters", 5, "--substitutions", 40, "words", "found")
    errors = [float(row["rms_error"]) for row in rows("found/errors.tsv")]
    assert len(read_filters(Path("found/filters.tsv"))) == 5
    assert len(errors) == 41 and errors[-1] < errors[0]


def test_mmi_raises_its_objective_whatever_the_jobs(toy):
    for jobs in (1, 2):
        options = (
            "--acoustic-scale",
            0.01,
            "--lm-weight",
            0,
            "--boost",
            0.3,
            "--num-iters",
            3,
            "--nj",
            jobs,
        )
        cli("train-mmi", *options, toy / "train", toy / "lang", toy / "tri1", f"mmi{jobs}")
    assert Path("mmi1/model.npz").read_bytes() == Path("mmi2/model.npz").read_bytes()
    log = Path("mmi1/log/model.log").read_text()
    first, second, third = map(float, re.findall(r"objective (\S+)", log))
    assert first < min(second, third) and max(second, third) < 0
    cli("decode", toy / "tri1/graph", toy / "test", "mmi1/decode")
    assert wer("mmi1/decode") < 10


def test_the_mmi_update_moves_away_from_competitors_and_keeps_variances_positive():
    gmm = Gmm(np.arange(3), np.ones(2), np.zeros((2, 1)), np.ones((2, 1)))
    lost = np.array([[10.0, 300, 9000], [0, 0, 0]])
    updated = extended_update(gmm, gmm.own_moments(np.array([1.0, 0])), lost, np.full(1, 1e-9))
    assert updated.means[0] < 0 and 0.01 < updated.variances[0] < 1
    assert (updated.means[1], updated.variances[1]) == (0, 1)


def test_the_oracle_keeps_only_errors_at_the_same_place():
    write("data/wav.scp", "u u.wav\nv v.wav\n")
    write("data/text", "u a b c d\nv e f g h\n")
    write("data/utt2snr", "u 5\nv -5\n")
    heard = {"one": "u a x c\nv y e f g h y\n", "two": "u a c d\nv z e f z g h\n", "few": "u a\n"}
    for system, text in heard.items():
        write(f"{system}/decode/hyp.txt", text)
    for system in ("one", "two"):
        cli("score", "data", "graph", f"{system}/decode")
    assert "oracle" in cli("compare-errors", "out", "one/decode", "two/decode")
    names = (
        "snr",
        "N",
        "first accuracy",
        "second accuracy",
        "second's reduction",
        "oracle accuracy",
    )
    assert [[row[name] for name in names] for row in rows("out/oracle.tsv")] == [
        ["5", "4", "50", "75", "50", "75"],
        ["-5", "4", "50", "50", "0", "75"],
        ["all", "8", "50", "62.5", "25", "75"],
    ]
    assert "in pairs" in refused("compare-errors", "one/decode", "two/decode")
    assert "steps/score.sh" in refused("compare-errors", "out", "one/decode", "few/decode")
    assert "There are 5, -5" in refused(
        "compare-errors", "--snrs", 7, "out", "one/decode", "two/decode"
    )
    cli("subset-data-dir", "--first", "data", 1, "part")
    cli("score", "part", "graph", "few/decode")
    assert "These differ:\n  v" in refused("compare-errors", "out", "one/decode", "few/decode")


def write_whistled_digits(root):
    """AURORA 2's layout, with a toy word for each of five digits."""
    words, rng = dict(zip("12345", LEXICON, strict=True)), np.random.default_rng(0)
    for name, folder in FOLDERS.items():
        for take in range({"train_clean": 40, "train_multi": 3, "test": 1}[folder.part]):
            digits = rng.choice(list(words), 3)
            samples = whistle([words[digit] for digit in digits], 1, rng)[0]
            level = 0 if folder.snr == "clean" else 0.05 * 10 ** (-int(folder.snr) / 20)
            samples = 20000 * (samples + rng.normal(0, level, len(samples)))
            speaker = f"{'MF'[folder.part == 'test']}A{'ABCDE'[take % 5]}"
            write(f"{root}/{name}/{speaker}_{''.join(digits)}A.08", samples.astype(">i2").tobytes())


@pytest.mark.slow
def test_the_recipe_runs_the_systems_and_their_oracle():
    write_whistled_digits("corpus")
    filters = write("my filters.tsv", "".join(SHIPPED.read_text().splitlines(True)[:31]))
    printed = shell(
        *(
            "egs/aurora2/run.sh",
            "--work-dir",
            "wörk dir",
            "--corpus",
            "corpus",
            "--training",
            "clean",
        ),
        *("--systems", "gabor,denoised,combined", "--filters", filters),
    )
    results = rows("wörk dir/exp/results.tsv")
    for system in ("gabor", "denoised", "combined"):
        own = [
            r for r in results if (r["system"], r["features"], r["snr"]) == (system, system, "15")
        ]
        assert np.mean([float(row["accuracy"]) for row in own]) > 80
    assert Model.read(Path("wörk dir/exp/combined_clean")).stored_dim == 30 + 13
    assert "The oracle of two systems" in printed
    assert "Oracle" in Path("wörk dir/exp/report.html").read_text()
