"""What lhotse describes gives us its samples, and what we write loads in its DataLoader."""

import gzip
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

import icefall_ext
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import load_samples
from tests.support import cli, refused, rows, shell, table, write
from tests.toy import RATE, whistle, write_toy_data

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def cut_of(name, seconds=1.0, spans=((0.0, 1.0),), channels=1):
    from lhotse import MonoCut, MultiCut, Recording, SupervisionSegment

    rng = np.random.default_rng(sum(name.encode()))
    shape = round(seconds * RATE), channels
    soundfile.write(
        f"{name}.wav", rng.normal(0, 0.1, shape) * np.linspace(0.1, 1, shape[0])[:, None], RATE
    )
    channel = 0 if channels == 1 else list(range(channels))
    labels = [
        SupervisionSegment(f"{name}{n}", name, a, b - a, channel, f"{name}{n}", speaker=name)
        for n, (a, b) in enumerate(spans)
    ]
    kind, recording = MonoCut if channels == 1 else MultiCut, Recording.from_file(f"{name}.wav")
    return kind(name, 0, seconds, channel, labels, recording=recording)


def two_sources():
    from lhotse import MultiCut

    left, right = cut_of("a"), cut_of("b")
    right.recording.sources[0].channels = [1]
    recording = replace(
        left.recording, sources=left.recording.sources + right.recording.sources, channel_ids=[0, 1]
    )
    labels = [replace(left.supervisions[0], channel=[0, 1])]
    return MultiCut("a", 0, 1.0, [0, 1], labels, recording=recording)


KINDS = {
    "resampled": lambda: cut_of("a").resample(16000),
    "faster and louder": lambda: cut_of("a").perturb_speed(1.1).perturb_volume(2),
    "padded": lambda: cut_of("a").pad(1.5, direction="both"),
    "mixed": lambda: cut_of("a").mix(cut_of("b", 2, [(0.5, 1.5)]), 0.25, snr=5),
    "appended": lambda: cut_of("a").append(cut_of("b")).perturb_volume(0.5),
    "stereo": lambda: cut_of("a", channels=2).perturb_volume(0.5),
    "two sources": two_sources,
}


def expected(cut):
    """Each supervision's text with the samples that a DataLoader would give it."""
    samples, rate = 32768 * cut.load_audio().sum(axis=0), cut.sampling_rate
    spans = {s.text: (round(s.start * rate), round(s.end * rate)) for s in cut.supervisions}
    return {text: samples[start:end] for text, (start, end) in spans.items()}


def assert_has(data, wanted):
    found = {u.text: load_samples(u, "sum") for u in read_data_dir(Path(data))}
    assert found.keys() == wanted.keys()
    for text, samples in wanted.items():
        assert found[text] == pytest.approx(samples, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_gives_lhotses_samples_and_keeps_them_through_our_manifests(kind):
    from lhotse import CutSet, load_manifest, validate

    Path("corpus").mkdir()
    CutSet([cut := KINDS[kind]()]).to_file("corpus/cuts.jsonl.gz")
    cli("prepare-corpus", "--channel", "sum", "corpus", "data")
    assert_has("data/all", expected(cut))
    validate(again := load_manifest("data/all/cuts.jsonl.gz"))
    for one in again:
        for text, samples in expected(one).items():
            assert samples == pytest.approx(expected(cut)[text], abs=0.01)
    cli("make-mfcc", "--channel", "sum", "corpus")
    cli("subset-data-dir", "corpus", 1, "part")
    assert "is valid" in cli("validate-data-dir", "part")


@pytest.mark.slow
def test_kaldi_gets_a_command_for_lhotses_audio():
    from lhotse import CutSet

    Path("data").mkdir()
    CutSet([cut := cut_of("a").resample(16000)]).to_file("data/cuts.jsonl.gz")
    cli("export-data-dir", "data", "kaldi")
    assert_has("kaldi", expected(cut))
    printed = subprocess.check_output(table("kaldi/wav.scp")["a"][:-1], shell=True)
    samples, _ = soundfile.read(write("printed.wav", printed), dtype="int16")
    assert samples == pytest.approx(expected(cut)["a0"], abs=0.51)


@pytest.mark.parametrize("name", ["cuts.json", "x.yaml", "cuts.json.gz", "cuts.jsonl", "shar"])
def test_every_format_of_manifest(name):
    from lhotse import CutSet

    cuts = CutSet([cut_of("a", 2, [(0, 1.25), (1, 2)]).truncate(offset=0.5).with_id("a")])
    Path("corpus").mkdir()
    if name == "shar":
        cuts = CutSet([cut_of("a", 2, [(1, 2)]).truncate(offset=0.5), cut_of("b")])
        cuts.to_shar("corpus", {"recording": "wav"}, shard_size=1)
        wanted = {text: own for cut in cuts for text, own in expected(cut).items()}
    else:
        cuts.to_file(f"corpus/{name}")
        wanted = expected(cut_of("a", 2, [(0, 1.25), (1, 2)]))
    assert "read as lhotse manifests" in cli("prepare-corpus", "corpus", "data")
    assert_has("data/all", wanted)


def test_overlapping_supervisions_are_taken_once_and_each_mix_of_them_too():
    from lhotse import CutSet

    whole = cut_of("a", 2, [(0, 1.25), (1, 2)])
    Path("corpus").mkdir()
    CutSet([whole]).trim_to_supervisions().to_file("corpus/cuts.jsonl.gz")
    assert_has("corpus", expected(whole))
    assert len(read_data_dir(Path("corpus"))) == 2
    mixes = [whole.mix(cut_of("n", 2, []), snr=snr) for snr in (0, 10)]
    CutSet(mixes).to_file("corpus/cuts.jsonl.gz")
    assert [u.text for u in read_data_dir(Path("corpus"))] == ["a0", "a1", "a0", "a1"]


def test_icefalls_folder_of_manifests_with_a_root_for_its_paths():
    from lhotse import CutSet

    Path("elsewhere/manifests").mkdir(parents=True)
    names = {"train-100": "a", "train-360": "b", "dev-clean": "c", "test-x": "d", "test-y": "e"}
    for part, name in names.items():
        recordings, supervisions, _ = CutSet([cut_of(name)]).decompose()
        recordings.to_file(f"elsewhere/manifests/toy_recordings_{part}.jsonl.gz")
        supervisions.to_file(f"elsewhere/manifests/toy_supervisions_{part}.jsonl.gz")
    Path("root").mkdir()
    for path in Path().glob("*.wav"):
        path.rename(Path("root", path))
    assert "No such file" in refused("check-corpus", "elsewhere/manifests", "data")
    cli("prepare-corpus", "--audio-root", "root", "elsewhere/manifests", "data")
    assert [u.text for u in read_data_dir(Path("data/train"))] == ["a0", "b0"]
    assert [u.field("test") for u in read_data_dir(Path("data/test"))] == ["test-x", "test-y"]


def batches(manifest, **strategy):
    from lhotse import load_manifest_lazy
    from lhotse.dataset import K2SpeechRecognitionDataset, SimpleCutSampler
    from torch.utils.data import DataLoader

    dataset = K2SpeechRecognitionDataset(return_cuts=True, **strategy)
    sampler = SimpleCutSampler(load_manifest_lazy(manifest), max_cuts=4)
    for batch in DataLoader(dataset, sampler=sampler, batch_size=None):
        labels = batch["supervisions"]
        sizes = labels.get("num_samples", labels.get("num_frames"))
        for cut, inputs, size in zip(labels["cut"], batch["inputs"], sizes, strict=True):
            yield cut.supervisions[0].id, inputs[:size].numpy()


@pytest.mark.parametrize(
    ("options", "is_stored"),
    [
        (["--onsets", "0.1", "--tail", "0.2"], False),
        (["--snr-rule", "p56", "--noise", "offset.wav"], False),
        (["--filter", "mirs"], True),
        (["--rate", "16000"], True),
        (["--process", "aid.py:aid"], True),
    ],
)
def test_noisy_copies_load_in_a_dataloader_without_our_installation(options, is_stored):
    from lhotse.dataset import AudioSamples

    from icefall_ext.features.store import FeatureStore

    write("aid.py", "def aid(x, rate):\n    return 2 * x\n")
    soundfile.write("offset.wav", np.random.default_rng(0).normal(0.2, 0.1, 9 * RATE), RATE)
    data = write_toy_data("train", [0], 2)
    cli("add-noise", "--snrs", "0,clean", "--noise-seconds", 4, *options, data, "noisy")
    cli("make-mfcc", "noisy")
    ours = {u.id: load_samples(u) / 32768 for u in read_data_dir(Path("noisy"))}
    theirs = dict(batches("noisy/cuts.jsonl.gz", input_strategy=AudioSamples()))
    assert all(np.array_equal(theirs[name], ours[name]) for name in ours) and len(theirs) == 4
    features = dict(batches("noisy/cuts_with_feats.jsonl.gz"))
    lengths = FeatureStore(Path("noisy"), list(ours), []).lengths
    assert [features[name].shape for name in ours] == [(length, 13) for length in lengths]
    manifest = gzip.decompress(Path("noisy/cuts.jsonl.gz").read_bytes())
    assert b'"command"' not in manifest and Path("noisy/wav").exists() == is_stored


def test_a_noisy_copy_that_lhotse_has_changed_is_read_as_changed():
    from lhotse import load_manifest

    cli("add-noise", "--noise-seconds", 4, write_toy_data("train", [0], 1), "noisy")
    (before,) = read_data_dir(Path("noisy"))
    Path("louder").mkdir()
    load_manifest("noisy/cuts.jsonl.gz").perturb_volume(2).to_file("louder/cuts.jsonl.gz")
    assert_has("louder", {before.text: 2 * load_samples(before)})


def say(path, words, speaker, **format):
    path = Path("corpus", path)
    path.parent.mkdir(parents=True, exist_ok=True)
    samples, _ = whistle(
        words, 0.98 + 0.01 * (speaker % 5), np.random.default_rng(list(bytes(path)))
    )
    soundfile.write(path, samples, RATE, **format)
    return path


def sentences(speakers, each=8):
    for speaker in speakers:
        rng = np.random.default_rng(speaker)
        yield from ((speaker, n, list(rng.choice(["sa", "usi", "NA"], 3))) for n in range(each))


def yesno():
    for number in range(60):
        bits = f"{4 * number + number % 3:08b}"
        say("_".join(bits) + ".wav", [("sa", "usi")[int(bit)] for bit in bits], 0)


def librispeech():
    for part, speakers in (("train-clean-5", range(1, 7)), ("dev-clean-2", [7, 8])):
        for speaker in speakers:
            lines = []
            for _, n, words in sentences([speaker]):
                say(f"{part}/{speaker}/1/{speaker}-1-{n}.flac", words, speaker)
                lines.append(f"{speaker}-1-{n} {' '.join(words).upper()}\n")
            write(f"corpus/{part}/{speaker}/1/{speaker}-1.trans.txt", "".join(lines))


def aishell():
    lines, characters = [], {"sa": "一", "usi": "二", "NA": "三"}
    for part, speakers in (("train", range(6)), ("dev", [6]), ("test", [7])):
        for speaker, n, words in sentences(speakers):
            words.append("sa")
            say(f"data_aishell/wav/{part}/S{speaker}/S{speaker}W{n}.wav", words, speaker)
            lines.append(f"S{speaker}W{n} {' '.join(map(characters.get, words))}\n")
    write("corpus/data_aishell/transcript/aishell_transcript_v0.8.txt", "".join(lines))


def timit():
    names = [*(f"TRAIN/DR1/MAA{n}0" for n in range(6)), "TEST/DR1/FAKS0", "TEST/DR1/MDAB0"]
    for speaker, n, words in sentences(range(8)):
        path = say(f"data/{names[speaker]}/SX{n}.WAV", words, speaker, format="NIST")
        write(path.with_suffix(".TXT"), f"0 9000 {' '.join(words).capitalize()}.\n")
        write(path.with_suffix(".WRD"), f"0 900 {words[0]}\n")
        write(path.with_suffix(".PHN"), "0 900 h#\n")


def audio_mnist():
    speakers = ", ".join(f'"{n:02}": {{"gender": "male"}}' for n in range(1, 61))
    write("corpus/data/audioMNIST_meta.txt", f"{{{speakers}}}")
    for speaker in range(1, 21):
        for digit, word in enumerate(["sa", "usi", "NA"]):
            say(f"data/{speaker:02}/{digit}_{speaker:02}_0.wav", [word], speaker)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tree", "test", "words"),
    [
        (yesno, "test", 240),
        (librispeech, "dev-clean-2", 48),
        (aishell, "test", 32),
        (timit, "test", 24),
        (audio_mnist, "test", 12),
    ],
)
def test_lhotses_recipes_run_to_a_score(tree, test, words):
    tree()
    shell("local/new_recipe.sh", "./recipe")
    write("recipe/conf/mono.conf", "num_iters=12\nmax_iter_inc=8\ntotgauss=60\ncmvn=none\n")
    options = ["--tune", "false"] if tree is yesno else []  # It names no speakers.
    printed = shell(
        Path("recipe/run.sh").absolute(),
        *("--corpus", "corpus", "--lhotse-recipe", tree.__name__, "--nj", 1, *options),
    )
    (result,) = rows("recipe/exp/results.tsv")
    assert (result["test"], int(result["N"])) == (test, words) and float(result["accuracy"]) > 85
    assert ("errors on data/mfcc/1/dev_clean" in printed) == (tree in (aishell, timit))
    assert "perplexity is" in printed


def test_mistakes_with_lhotses_recipes_are_named():
    write("corpus/readme", "")
    command = ("check-corpus", "corpus", "data", "--lhotse-recipe")
    assert "librispeech" in refused(*command, "libri_speech")
    assert "assert len(wave_files) == 60" in refused(*command, "yesno")
    assert "speechcommands_version=VALUE" in refused(*command, "speechcommands")
    assert "one of corpus_dir, output_dir" in refused(*command, "yesno", "--lhotse-options", "a=1")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["aurora2", "ollo", "consonant_challenge"])
def test_our_readers_as_lhotse_recipes(name):
    from lhotse import CutSet, load_manifest, validate_recordings_and_supervisions

    command = name.replace("_", "-")
    options = ["--cut", "false"] if name == "consonant_challenge" else []
    cli(f"synthesise-{command}", "corpus")
    cli(f"check-{command}", "corpus", "data")
    cli(f"prepare-{command}", *options, "corpus", "data")
    manifests = getattr(icefall_ext, f"prepare_{name}")("corpus", "manifests")
    assert set(manifests) == {path.parent.name for path in Path("data").glob("*/cuts.jsonl.gz")}
    for part, pair in manifests.items():
        validate_recordings_and_supervisions(**pair)
        stored = load_manifest(f"manifests/{name}_supervisions_{part}.jsonl.gz")
        ours = read_data_dir(Path("data", part))
        assert [(s.id, s.text) for s in stored] == [(u.id, u.text) for u in ours]
        first = next(iter(CutSet.from_manifests(**pair)))
        assert np.array_equal(32768 * first.load_audio()[0], load_samples(ours[0]))
