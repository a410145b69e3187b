"""Levels, filters and noises; noisy data directories; stimuli. The speech here is synthetic."""

import csv
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

from icefall_ext.analysis.spectra import write_spectra
from icefall_ext.audio import noise
from icefall_ext.audio.filters import filtered, g712, mirs
from icefall_ext.audio.levels import active_power, power, speech_spans
from icefall_ext.audio.mixing import mix
from icefall_ext.audio.options import Settings
from icefall_ext.commands.noise import process_audio
from icefall_ext.data import loading
from icefall_ext.data.data_dir import read_data_dir, write_data_dir
from icefall_ext.data.loading import load_samples
from icefall_ext.data.speech_times import parse_spans
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.relocation import relocate
from tests.support import SHARED, cli, refused, shell, write

FANT = SHARED / "reference/front_ends/fant"
RATE = 8000
PITCHES = {"ann": 210, "bob": 330, "cy": 470, "di": 590}
SHORT = ("--noise-seconds", 4)


def token(pitch, seed=0, rate=RATE):
    """A tone from 0.2 to 0.6 s of 0.9 s, over a faint hiss."""
    times = np.arange(round(0.9 * rate)) / rate
    tone = 0.3 * np.sin(2 * np.pi * pitch * times) * ((times >= 0.2) & (times < 0.6))
    return tone + np.random.default_rng(seed).normal(0, 3e-4, len(times))


def corpus(root=Path(), rate=RATE, speakers=PITCHES, **conditions):
    utterances = []
    (root / "data/audio").mkdir(parents=True, exist_ok=True)
    for speaker in speakers:
        for number in range(2):
            name = f"{speaker}-{number}"
            path = (root / f"data/audio/{name}.wav").resolve()
            samples = token(PITCHES[speaker], number, rate)
            soundfile.write(path, samples, rate)
            recording = Recording(name, "file", str(path), rate, len(samples))
            utterances.append(Utterance(name, recording, speaker, "aba", conditions=conditions))
    write_data_dir(root / "data/clean", utterances)
    return root / "data/clean"


def audio(data):
    return {u.id: load_samples(u).astype(float) / 32768 for u in read_data_dir(Path(data))}


def parts(data, clean="data/clean"):
    """Each noisy utterance with its speech and its noise."""
    sources, mixtures = audio(clean), audio(data)
    for utterance in read_data_dir(Path(data)):
        source, mixture = sources[utterance.conditions["source_id"]], mixtures[utterance.id]
        onset = round(float(utterance.conditions.get("onset", 0)) * utterance.recording.rate)
        speech = np.pad(source, (onset, len(mixture) - onset - len(source)))
        yield utterance, speech, mixture - speech


def decibels(value):
    return 10 * np.log10(value)


def table(name):
    with (FANT / name).open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


@pytest.mark.shared
@pytest.mark.parametrize("channel", [g712, mirs])
def test_filters_match_fant(channel):
    response = channel(signal.unit_impulse(512, 200))
    assert np.abs(response - np.load(FANT / f"{channel.__name__}_impulse_8k.npy")).max() < 1e-6


@pytest.mark.shared
def test_active_levels_match_fant():
    rows = table("p56_levels.tsv")
    assert len(rows) == 32
    for row in rows:
        samples, rate = soundfile.read(FANT / "p56_input" / row["file"])
        samples = filtered(
            np.pad(samples, int(row["pad_samples_each_end"])), rate, row["weighting"]
        )
        level = decibels(active_power(samples, rate))
        assert level == pytest.approx(float(row["active_level_dbov"]), abs=1e-4)


@pytest.mark.shared
def test_mixtures_match_fant():
    speech, masker = (soundfile.read(FANT / f"mix_{name}.wav")[0] for name in ("speech", "noise"))
    for row in table("mix.tsv"):
        options = {"noise_start": int(row["noise_start"]), "filter": row["output_filter"]}
        mixture = sum(
            mix(speech, masker, Settings(RATE, snr=float(row["snr_db"]), rule="p56", **options))
        )
        expected = soundfile.read(FANT / row["output"])[0]
        assert np.abs(mixture / float(row["peak_divisor"]) - expected).max() < 1.1 / 32768


@pytest.mark.parametrize("rate", [8000, 16000])
def test_filter_gains_at_any_rate(rate):
    for name, hertz, gain in [("g712", 300, -0.5), ("mirs", 1000, -3.646), ("mirs", 3000, 2.06)]:
        tone = np.sin(2 * np.pi * hertz * np.arange(rate) / rate)
        output = filtered(tone, rate, name)
        assert len(output) == rate
        assert decibels(2 * power(output[rate // 4 : -rate // 4])) == pytest.approx(gain, abs=0.02)


def test_speech_is_found_and_its_active_level_ignores_pauses():
    assert speech_spans(token(300) + 0.1, RATE) == [(1600, 4800)]
    assert speech_spans(np.tile(token(300), 2), RATE) == [(1600, 4800), (8800, 12000)]
    tone = 0.1 * np.sin(np.arange(20 * RATE))
    assert decibels(active_power(np.pad(tone, 10 * RATE), RATE) / 0.005) == pytest.approx(
        0, abs=0.1
    )
    assert active_power(np.zeros(RATE), RATE) == 0


def test_spectra_of_the_noises():
    rng = np.random.default_rng(0)

    def levels(samples):
        density = signal.welch(samples, 16000, nperseg=640)[1]
        return decibels(density[np.array([200, 400, 1000, 2000, 4000]) // 25])

    icra = noise.icra1_like(1 << 19, 16000, rng)
    assert power(icra) == pytest.approx(1)
    assert levels(icra) - levels(icra)[0] == pytest.approx([0, 0, -9.1, -18.2, -27.3], abs=0.6)
    assert levels(noise.speech_shaped(1 << 19, 16000, icra, rng)) == pytest.approx(
        levels(icra), abs=0.7
    )


def test_modulated_noise_follows_the_speech():
    samples = noise.speech_modulated(7200, RATE, token(300), np.random.default_rng(0))
    assert power(samples, [(1800, 4600)]) > 1e4 * power(samples, [(0, 1400), (5000, 7200)])


@pytest.mark.parametrize("rule", ["file", "speech", "overlap", "p56"])
@pytest.mark.parametrize("kind", ["icra1", "speech-shaped", "modulated", "talker", "babble", "own"])
def test_the_snr_is_achieved(kind, rule):
    Path("own").mkdir()
    rng = np.random.default_rng(0)
    soundfile.write("own/short.wav", rng.normal(0, 0.1, 5000), RATE)
    soundfile.write("own/stereo.flac", rng.normal(0, 0.1, (40000, 2)), 22050)
    options = ["--snr-rule", rule, "--onsets", "0.1,0.3", "--min-duration", 1.5, "--talkers", 3]
    cli("add-noise", "--noise", kind, "--snrs", "-20,7.5", *options, *SHORT, corpus(), "noisy")
    assert len(read_data_dir(Path("noisy"))) == 16
    for utterance, speech, masker in parts("noisy"):
        assert len(speech) == 1.5 * RATE and utterance.conditions["noise"] == kind
        onset = round(float(utterance.conditions["onset"]) * RATE)
        spoken = slice(onset + 1600, onset + 4800)
        assert parse_spans(utterance.conditions["speech"], RATE, len(speech)) == [
            (spoken.start, spoken.stop)
        ]
        if rule == "p56":
            # The filter starts from rest here, and has settled in the product.
            ratio = active_power(g712(speech), RATE) / np.mean(g712(masker) ** 2)
        else:
            where = {"file": slice(None), "speech": spoken, "overlap": slice(onset, onset + 7200)}
            ratio = np.sum(speech[where[rule]] ** 2) / np.sum(masker[where[rule]] ** 2)
        assert decibels(ratio) == pytest.approx(float(utterance.conditions["snr"]), abs=0.05)


def test_the_snr_holds_after_a_filter():
    masker = np.random.default_rng(0).normal(size=20000)
    speech, masker = mix(token(200), masker, Settings(RATE, snr=3, filter="mirs"))
    assert np.allclose(speech, mirs(token(200)))
    assert decibels(power(speech) / power(masker)) == pytest.approx(3)


def test_given_segments_and_conditions_are_kept():
    clean = corpus(speech="0.1-0.3,0.25-0.4,0.5-0.7", style="loud")
    cli("add-noise", "--snrs", "+5.0,clean", *SHORT, clean, "noisy")
    (quiet, _, nothing), (noisy, speech, masker) = list(parts("noisy"))[:2]
    assert (quiet.id, noisy.id) == ("ann-0-icra1-clean", "ann-0-icra1-snr5")
    assert not nothing.any() and quiet.conditions["noise"] == "none"
    assert noisy.conditions == {
        **{"style": "loud", "snr": "5", "noise": "icra1", "source_id": "ann-0"},
        "speech": "0.10000-0.40000,0.50000-0.70000",
    }
    where = np.r_[800:3200, 4000:5600]
    assert decibels(power(speech[where]) / power(masker[where])) == pytest.approx(5, abs=1e-3)


def test_a_copy_depends_only_on_its_id_and_the_seed():
    cli("subset-data-dir", "--last", corpus(), 1, "one")
    cli("add-noise", "--snrs", "0,5", *SHORT, "data/clean", "all")
    cli("add-noise", "--snrs", "5", *SHORT, "one", "part")
    cli("add-noise", "--snrs", "5", "--seed", 1, *SHORT, "one", "other")
    name = "di-1-icra1-snr5"
    assert np.array_equal(audio("all")[name], audio("part")[name])
    assert not np.allclose(audio("all")[name], audio("other")[name])
    maskers = np.array([masker for _, _, masker in parts("all")])
    assert np.abs(np.corrcoef(maskers) - np.eye(16)).max() < 0.5


@pytest.mark.parametrize(("kind", "voices"), [("talker", 1), ("babble", 3)])
def test_nobody_is_masked_by_their_own_voice(kind, voices):
    cli("add-noise", "--noise", kind, "--talkers", 3, *SHORT, corpus(), "noisy")
    for utterance, _, masker in parts("noisy"):
        hertz, density = signal.welch(masker, RATE)
        shares = {s: density[abs(hertz - p) < 50].sum() / density.sum() for s, p in PITCHES.items()}
        heard = [speaker for speaker, share in shares.items() if share > 0.1]
        assert len(heard) == voices and utterance.speaker not in heard


def test_masker_data_at_another_rate():
    clean, others = corpus(speakers=["ann"]), corpus(Path("others"), 16000, ["di"])
    assert "--masker-data" in refused("add-noise", "--noise", "talker", clean, "noisy")
    printed = cli("add-noise", "--noise", "babble", "--masker-data", others, *SHORT, clean, "noisy")
    assert "only 1 different" in printed
    hertz, density = signal.welch(next(parts("noisy"))[2], RATE)
    assert abs(hertz[density.argmax()] - PITCHES["di"]) < 30


def test_long_noises_are_read_in_pieces_to_the_same_effect(monkeypatch):
    cli("add-noise", "--filter", "mirs", "--snr-rule", "p56", *SHORT, corpus(), "noisy")
    kept = audio("noisy")
    monkeypatch.setattr(loading, "_noises", {})
    monkeypatch.setattr(loading, "NOISE_BUDGET", 0)
    assert all(np.array_equal(samples, kept[name]) for name, samples in audio("noisy").items())


def test_another_recording_of_the_same_name_rebuilds():
    clean = corpus()
    for folder, count in (("here", 9000), ("there", 9500)):
        Path(folder).mkdir()
        soundfile.write(f"{folder}/hum.wav", np.sin(np.arange(count)) / 2, RATE)
        assert "done" in cli("add-noise", "--noise", f"{folder}/hum.wav", clean, "noisy")


def test_balanced_onsets():
    cli("add-noise", "--onsets", "0,.1,.2,.3", "--balance-onsets", *SHORT, corpus(), "noisy")
    onsets = Counter(u.conditions["onset"] for u in read_data_dir(Path("noisy")))
    assert list(onsets.values()) == [2, 2, 2, 2]


def test_silent_stretches_of_a_recording_are_avoided():
    soundfile.write("gaps.wav", np.pad(np.random.default_rng(0).normal(0, 0.1, 8000), 30000), RATE)
    cli("add-noise", "--noise", "gaps.wav", "--snrs", "0,1,2", corpus(), "noisy")
    assert all(masker[1600:4800].any() for _, _, masker in parts("noisy"))


def test_lhotse_loads_the_same_samples_after_a_move():
    lhotse = pytest.importorskip("lhotse")
    old, new = Path("it's old").resolve(), Path('it\'s "new"').resolve()
    raw = write(old / "data/a.08", np.round(token(300) * 32767).astype(">i2").tobytes())
    recording = Recording("a", "file", str(raw), RATE, 7200, byte_order="big")
    segment = Utterance("a", recording, "s", "aba", start=0.1, duration=0.7)
    write_data_dir(old / "data/two", [segment, read_data_dir(corpus(old))[0]])
    hook = write(old / "aid.py", "def aid(x, rate):\n    print('hello')\n    return 2 * x\n")
    options = ["--snrs", "-20", "--onsets", "0.1", "--process", f"{hook}:aid", *SHORT]
    cli("add-noise", *options, old / "data/two", old / "data/noisy")
    cli("make-mfcc", old / "data/noisy")
    before = audio(old / "data/noisy")
    shutil.move(old, new)
    relocate(old, new)
    options[5] = f"{new}/aid.py:aid"
    assert "up to date" in cli("add-noise", *options, new / "data/two", new / "data/noisy")
    assert "done" not in cli("make-mfcc", new / "data/noisy")
    after = audio(new / "data/noisy")
    cuts = list(lhotse.load_manifest(new / "data/noisy/cuts.jsonl.gz"))
    assert len(cuts) == 2
    for cut in cuts:
        assert np.abs(before[cut.id]).max() > 2
        assert np.array_equal(after[cut.id], before[cut.id])
        assert np.array_equal(cut.load_audio()[0], before[cut.id])


@pytest.fixture
def no_migration(monkeypatch):
    """Reading fails if it parses a command."""
    for module in ("cuts", "wav_scp"):
        monkeypatch.delattr(f"icefall_ext.data.{module}.migrated")


def every_kind_of_audio():
    """A headerless file, a segment of two channels, and a mixture, each with conditions."""
    raw = write("a.08", np.round(token(300) * 32767).astype(">i2").tobytes()).resolve()
    soundfile.write("two channels.wav", np.column_stack([token(200), token(400)]), RATE)
    stereo = Recording("b", "file", str(Path("two channels.wav").resolve()), RATE, 7200, 2)
    labels = {"snr": "10", "noise": "car", "test": "testa"}
    cli("add-noise", "--onsets", "0.1", *SHORT, corpus(speakers=["ann"]), "noisy")
    utterances = [
        Utterance(
            "a",
            Recording("a", "file", str(raw), RATE, 7200, byte_order="big"),
            "s",
            "a",
            conditions=labels,
        ),
        read_data_dir(Path("noisy"))[0],
        Utterance("b", stereo, "t", "b", start=0.1, duration=0.6, gender="f", conditions=labels),
    ]
    write_data_dir(Path("kinds"), utterances)
    return Path("kinds")


def summed(data):
    return [load_samples(utterance, "sum") for utterance in read_data_dir(Path(data))]


def test_a_kaldi_directory_describes_its_commands_and_survives_a_move(no_migration):
    old, new = Path("it's old").resolve(), Path("new").resolve()
    old.mkdir()
    os.chdir(old)
    before = summed(every_kind_of_audio())
    cli("export-data-dir", "kinds", "exported")
    cli("copy-data-dir", "exported", "data/copy")
    shutil.move(old, new)
    relocate(old, new)
    assert all(map(np.array_equal, summed(new / "data/copy"), before))


def test_an_edited_command_in_wav_scp_is_run():
    cli("export-data-dir", every_kind_of_audio(), "kaldi")
    write("b.08", Path("a.08").read_bytes()[::-1])
    write("kaldi/wav.scp", Path("kaldi/wav.scp").read_text().replace("a.08' |", "b.08' | cat |"))
    assert np.array_equal(summed("kaldi")[0], np.fromfile("b.08", ">i2"))


def test_processing_keeps_all_but_the_audio(no_migration):
    from lhotse import load_manifest

    data, dest = every_kind_of_audio(), Path("halved")
    write("aid.py", "def halve(x, rate):\n    return x / 2\n")
    process_audio(data, dest, process="aid.py:halve", channel="sum")
    labels = [
        [(u.id, u.speaker, u.text, u.gender, u.conditions) for u in read_data_dir(directory)]
        for directory in (data, dest)
    ]
    assert labels[0] == labels[1]
    cuts = load_manifest(dest / "cuts.jsonl.gz")
    for source, ours, cut in zip(summed(data), audio(dest).values(), cuts, strict=True):
        assert np.array_equal(ours, source / 65536)
        assert np.array_equal(cut.load_audio()[0], ours)


def test_processing_runs_again_only_when_the_code_changes(capsys):
    data, dest = corpus(), Path("aided")
    for gain, outcome in ((2, "done"), (None, "up to date"), (3.0, "done")):
        if gain:
            write("aid.py", f"def aid(x, rate):\n    return {gain} * x\n")
        process_audio(data, dest, process="aid.py:aid")
        assert outcome in capsys.readouterr().out
        assert (dest / "feats.scp").exists() == (gain is None)
        cli("make-mfcc", dest)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give --process"),
        ({"process": "cat"}, "has 2 channels. Give --channel"),
        ({"process": "false", "channel": "sum"}, "failed with status 1"),
    ],
)
def test_bad_processing_is_refused_by_its_own_step(options, message):
    with pytest.raises(UserError, match=message):
        process_audio(every_kind_of_audio(), Path("out"), **options)
    assert not Path("out/cuts.jsonl.gz").exists()


@pytest.mark.parametrize("options", [[], ["--process", "cat"], ["--filter", "g712"]])
def test_a_copy_without_added_noise_is_as_noisy_as_its_source(options):
    noisy = corpus(snr="10", noise="car")
    cli("add-noise", "--snrs", "clean", *options, noisy, "copies")
    labels = {(u.snr, u.conditions["noise"]) for u in read_data_dir(Path("copies"))}
    assert labels == {("10", "car")}


def test_noise_on_noisy_data_gets_a_warning():
    assert "noisy already" in cli("add-noise", *SHORT, corpus(snr="10"), "twice")


def test_spectra_see_through_processing():
    write("aid.py", "def aid(x, rate):\n    return x ** 3\n")
    cli("add-noise", *SHORT, corpus(), "noisy")
    process_audio(Path("noisy"), Path("aided"), process="aid.py:aid")
    for name in ("noisy", "aided"):
        write_spectra(read_data_dir(Path(name)), None, Path(f"{name}.tsv"))
    assert Path("aided.tsv").read_text() == Path("noisy.tsv").read_text()


def test_mixtures_survive_kaldi_files_and_more_noise(no_migration):
    cli("add-noise", *SHORT, corpus(), "noisy")
    cli("export-data-dir", "noisy", "kaldi")
    assert all(u.recording.mixture for u in read_data_dir(Path("kaldi")))
    cli("add-noise", "--snrs", "clean", "--filter", "g712", "kaldi", "twice")
    expected = g712(audio("noisy")["bob-1-icra1-snr0"])
    assert np.allclose(audio("twice")["bob-1-icra1-snr0-icra1-clean"], expected, atol=1e-6)


@pytest.mark.parametrize("changed", ["data/audio/ann-0.wav", "hum.wav", "aid.py"])
def test_a_changed_file_rebuilds(changed):
    soundfile.write("hum.wav", np.random.default_rng(0).normal(0, 0.1, 20000), RATE)
    write("aid.py", "def aid(x, rate):\n    return 2 * x\n")
    command = ["add-noise", "--noise", "hum.wav", "--process", "aid.py:aid", corpus(), "noisy"]
    cli(*command), cli("make-mfcc", "noisy")
    assert "done" not in cli(*command) + cli("make-mfcc", "noisy")
    before = Path("noisy/feats.ark").read_bytes()
    if changed == "aid.py":
        write("aid.py", "def aid(x, rate):\n    return 3.0 * x\n")
    else:
        soundfile.write(changed, soundfile.read(changed)[0][::-1], RATE, "FLOAT")
    cli("make-mfcc", "noisy")
    assert Path("noisy/feats.ark").read_bytes() != before
    assert "done" in cli(*command)
    assert not Path("noisy/feats.scp").exists()


@pytest.mark.parametrize("command", ["cat", "cp {in} {out}"])
def test_a_command_as_the_hook(command):
    cli("add-noise", *SHORT, corpus(speakers=["ann"]), "plain")
    cli("add-noise", *SHORT, "--process", command, "data/clean", "through")
    assert np.array_equal(*(audio(name)["ann-1-icra1-snr0"] for name in ("plain", "through")))


def test_exported_stimuli_are_the_mixtures_unclipped():
    shell("steps/add_noise.sh", "--snrs", "-20,clean", *SHORT, corpus(), "noisy")
    assert "pass full scale" in shell("steps/export_wavs.sh", "noisy", "stimuli")
    mixtures, exported = audio("noisy"), audio("stimuli")
    assert all(np.array_equal(mixtures[name], exported[name]) for name in mixtures)
    assert np.abs(soundfile.read("stimuli/wav/ann-0-icra1-snr-20.wav")[0]).max() > 2
    described = [[u.conditions for u in read_data_dir(Path(d))] for d in ("noisy", "stimuli")]
    assert described[0] == described[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--noise", "pink"], "nor one of icra1"),
        (["--noise", "data/clean"], "holds no audio"),
        (["--noise", "quiet.wav"], "is silent"),
        (["--noise", "aid.py"], "not readable audio"),
        (["--snrs", "5,5.0"], "each SNR once"),
        (["--snrs", "loud"], "expected a number"),
        (["--onsets", ""], "at least one"),
        (["--process", "none.py:f"], "does not exist"),
        (["--process", "aid.py:absent"], "no function 'absent'"),
        (["--process", "aid.py:short"], "same length"),
        (["--process", "aid.py:broken"], "in line 2: ZeroDivisionError"),
        (["--process", "aid.py:infinite"], "not finite"),
        (["--process", "cat | cat"], "needs a shell"),
        (["--process", f"'{sys.executable}' -c 'exit(\"flat battery\")'"], "flat battery"),
    ],
)
def test_bad_options_are_refused(options, message):
    soundfile.write("quiet.wav", np.zeros(100), RATE)
    functions = {"short": "x[:10]", "broken": "1 / 0", "infinite": "x + 1e999"}
    write("aid.py", "".join(f"def {n}(x, rate): return {v}\n" for n, v in functions.items()))
    assert message in refused("add-noise", *SHORT, *options, corpus(), "noisy")
    assert not Path("noisy/cuts.jsonl.gz").exists()


def test_bad_data_is_refused():
    assert "both read and written" in refused("add-noise", corpus(), "data/clean")
    soundfile.write("data/audio/bob-1.wav", np.zeros(7200), RATE)
    assert "bob-1: silent" in refused("add-noise", *SHORT, "data/clean", "noisy")
    for spans in ("0.5-0.2", "2-3", "early"):
        assert "START-END" in refused("add-noise", *SHORT, corpus(speech=spans), "noisy")
