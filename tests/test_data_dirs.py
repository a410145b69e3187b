"""Kaldi directories and lhotse manifests: reading, the utilities, and their features."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.data.data_dir import read_data_dir, write_data_dir
from icefall_ext.data.loading import load_samples
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.features.store import FeatureStore
from tests.support import cli, redone, refused, table, write
from tests.toy import write_toy_data


@pytest.fixture
def data():
    return write_toy_data("dätä dir", [0, 1, 2], each=4)


def features(data):
    ids = [utterance.id for utterance in read_data_dir(Path(data))]
    return dict(zip(ids, FeatureStore(Path(data), ids).read(range(len(ids))), strict=True))


def assert_same_features(first, second):
    first, second = features(first), features(second)
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], atol=1e-4)


def test_files_as_editors_save_them_read_like_clean_ones(data):
    clean = read_data_dir(data)
    for name in ("wav.scp", "text", "utt2spk", "spk2gender"):
        lines = [
            line.replace(" ", "\t", 1) + " " for line in (data / name).read_text().splitlines()
        ]
        write(data / name, "\ufeff" + "\r\n\r\n".join([*reversed(lines), lines[0]]))
    assert read_data_dir(data) == clean


def test_other_encodings_are_named(data):
    write(data / "text", (data / "text").read_text().encode("utf-16"))
    assert "Save the file as UTF-8" in refused("validate-data-dir", data)


def test_validation_lists_every_problem_at_once(data):
    write(data / "text", (data / "text").read_text().replace("spk00-0", "spk00-1"))
    write(data / "wav/spk01-0.wav", b"")
    write(data / "wav/spk01-1.wav", (data / "wav/spk01-1.wav").read_bytes()[:2000])
    soundfile.write(data / "wav/spk01-2.wav", np.full(800, np.nan), 8000, "FLOAT")
    (data / "wav/spk01-3.wav").unlink()
    message = refused("validate-data-dir", data)
    causes = ("text:2:", "spk00-0 is not in", "not readable", "truncated", "not finite", "No such")
    assert [cause for cause in causes if cause not in message] == []


def test_fixing_drops_incomplete_utterances_and_keeps_the_originals(data):
    scp = (data / "wav.scp").read_text()
    write(data / "text", "".join((data / "text").read_text().splitlines(True)[:0:-1]))
    assert "fix_data_dir" in refused("make-mfcc", data)
    assert "kept 11 utterances, dropped 1" in cli("fix-data-dir", data)
    assert list(table(data / "text")) == sorted(table(data / "wav.scp"))
    assert (data / ".backup/wav.scp.1").read_text() == scp
    assert "11 utterances of 3 speakers" in cli("validate-data-dir", data)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--first {} 2", ["spk00-0", "spk00-1"]),
        ("--last {} 1", ["spk02-3"]),
        ("{} 3", ["spk00-0", "spk01-0", "spk02-0"]),
        ("--per-spk {} 2", [f"spk0{s}-{t}" for s in range(3) for t in (0, 2)]),
        ("--where gender=f {}", [f"spk01-{t}" for t in range(4)]),
        ("--spk-list speakers {}", [f"spk02-{t}" for t in range(4)]),
        ("--utt-list utterances {}", ["spk01-2"]),
    ],
)
def test_subsets(data, options, expected):
    write("speakers", "spk02\n")
    write("utterances", "spk01-2 anything\n")
    cli("subset-data-dir", *[part.format(data) for part in options.split()], "part")
    assert list(table("part/utt2spk")) == expected


def test_subsets_by_speaker_and_by_length(data):
    cli("subset-data-dir", "--speakers", data, 5, "whole")
    assert [len(names.split()) for names in table("whole/spk2utt").values()] == [4, 4]
    cli("subset-data-dir", "--shortest", data, 1, "short")
    assert list(table("short/text")) == [
        min(data.glob("wav/*"), key=lambda p: p.stat().st_size).stem
    ]


def test_parts_combine_to_the_whole_with_their_features(data):
    cli("make-mfcc", data)
    cli("subset-data-dir", "--first", data, 5, "a")
    cli("subset-data-dir", "--last", data, 7, "b")
    cli("combine-data", "both", "a", "b")
    assert_same_features("both", data)
    assert "in two directories" in refused("combine-data", "twice", "a", "both")
    cli("make-fbank", "b")
    assert "the front end is mfcc in a and fbank in b" in refused("combine-data", "mixed", "a", "b")
    assert "both read and written" in refused("combine-data", "a", "a", "b")


def test_segments_survive_the_way_through_lhotse_and_back(data):
    from lhotse import load_manifest, validate

    names = list(table(data / "text"))
    write(
        data / "segments",
        "".join(f"{name} {name} 0.1 {0.4 if name < 'spk01' else -1}\n" for name in names),
    )
    write(data / "utt2style", "".join(f"{name} loud\n" for name in names))
    cli("export-data-dir", "--format", "lhotse", data, "cuts")
    cli("export-data-dir", "cuts", "kaldi")
    cuts = load_manifest("cuts/cuts.jsonl.gz")
    validate(cuts, read_data=True)
    for utterance, again, cut in zip(
        read_data_dir(data), read_data_dir(Path("kaldi")), cuts, strict=True
    ):
        assert (again.text, again.gender, cut.style) == (utterance.text, utterance.gender, "loud")
        np.testing.assert_array_equal(load_samples(again), load_samples(utterance))
        np.testing.assert_array_equal(cut.load_audio()[0] * 32768, load_samples(utterance))


def test_lhotse_reads_our_features_and_we_read_its_manifests(data):
    from lhotse import load_manifest, validate

    cli("make-mfcc", data, "logs", "archives")
    cuts = load_manifest(data / "cuts_with_feats.jsonl.gz")
    validate(cuts, read_data=True)
    for cut in cuts:
        np.testing.assert_array_equal(cut.load_features(), features(data)[cut.id])
    Path("theirs").mkdir()
    cuts.drop_features().to_file("theirs/cuts.jsonl.gz")
    assert [u.text for u in read_data_dir(Path("theirs"))] == list(table(data / "text").values())


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        ("WAV", "PCM_U8"),
        ("WAV", "PCM_24"),
        ("WAV", "PCM_32"),
        ("WAV", "FLOAT"),
        ("WAVEX", "PCM_16"),
        ("FLAC", "PCM_16"),
        ("NIST", "PCM_16"),
    ],
)
def test_audio_formats_read_to_one_scale(data, container, subtype):
    before = [load_samples(utterance) for utterance in read_data_dir(data)]
    for path in data.glob("wav/*"):
        soundfile.write(path, soundfile.read(path)[0], 8000, subtype, format=container)
    for utterance, samples in zip(read_data_dir(data), before, strict=True):
        np.testing.assert_allclose(
            load_samples(utterance), samples, atol=256 if subtype == "PCM_U8" else 1.01
        )


@pytest.mark.parametrize("container", ["WAV", "NIST", "AIFF", "FLAC"])
def test_a_header_that_claims_more_than_there_is(data, container):
    path = data / "wav/spk00-0.wav"
    soundfile.write(path, soundfile.read(path)[0], 8000, "PCM_16", format=container)
    write(path, path.read_bytes()[:3000])
    assert "has 1 problems:\n  spk00-0" in refused("validate-data-dir", data)


def test_ids_that_sort_oddly_stay_apart(data):
    write(data / "wav.scp", f"13_1 {data}/wav/spk00-0.wav\n1_2 {data}/wav/spk00-1.wav\n")
    write(data / "text", "1_2 null\n13_1 NA\n")
    write(data / "utt2spk", "1_2 1\n13_1 13\n")
    assert [(u.id, u.speaker, u.text) for u in read_data_dir(data)] == [
        ("13_1", "13", "NA"),
        ("1_2", "1", "null"),
    ]


def test_commands_in_wav_scp_and_changed_audio(data):
    shutil.copytree(data, "piped")
    write(
        "piped/wav.scp", "".join(f"{k} cat < '{v}' |\n" for k, v in table(data / "wav.scp").items())
    )
    for folder in (data, "piped"):
        cli("make-mfcc", folder)
    assert_same_features(data, "piped")
    write(data / "text", (data / "text").read_text().replace("sa", "Si"))
    assert redone(cli("make-mfcc", data)) == [f"feature_cuts in {data}"]
    shutil.copyfile(data / "wav/spk00-0.wav", data / "wav/spk00-1.wav")
    for folder in (data, "piped"):
        assert f"features in {folder}" in redone(cli("make-mfcc", folder))


def test_stereo_and_other_rates_need_a_decision(data):
    path = data / "wav/spk02-0.wav"
    samples, _ = soundfile.read(path)
    cli("make-mfcc", data)
    mono = features(data)["spk02-0"]
    soundfile.write(path, np.column_stack([0 * samples, samples]), 8000)
    assert "has 2 channels. Give --channel" in refused("make-mfcc", data)
    for channel in ("1", "sum"):
        cli("make-mfcc", "--channel", channel, data)
        np.testing.assert_allclose(features(data)["spk02-0"], mono, atol=1e-3)
    soundfile.write(path, np.repeat(samples, 2), 16000)
    assert "spk02-0.wav is at 16000 Hz, not 8000 Hz" in refused("make-mfcc", data)
    cli("make-mfcc", "--resample", data)
    assert features(data)["spk02-0"].shape == mono.shape


def test_a_recording_of_hours_is_refused_unless_it_is_cut(data):
    soundfile.write(data / "wav/spk00-0.wav", np.zeros(8000 * 601, "int16"), 8000)
    assert "the limit is 600 s" in refused("make-mfcc", data)
    write(data / "segments", "".join(f"{name} {name} 0 0.3\n" for name in table(data / "text")))
    cli("make-mfcc", data)
    assert {matrix.shape for matrix in features(data).values()} == {(28, 13)}


def test_a_path_with_a_space_comes_back_from_wav_scp_as_a_file():
    utterances = [Utterance("a", Recording("a", "file", "/Ann's words/a.wav"), "ann")]
    write_data_dir(Path("spaced"), utterances, lhotse=False)
    assert shlex.split(Path("spaced/wav.scp").read_text()) == [
        "a",
        "cat",
        "/Ann's words/a.wav",
        "|",
    ]
    assert read_data_dir(Path("spaced")) == utterances


@pytest.mark.parametrize("derive", [["copy-data-dir"], ["subset-data-dir", "--where", "gender=f"]])
def test_a_copy_with_features_of_its_own_stays_up_to_date(data, derive):
    def run():
        return redone(cli(*derive, data, "copy") + cli("make-fbank", "copy"))

    cli("make-mfcc", data)
    assert run()
    assert not run()
    assert FeatureStore(Path("copy"), list(table("copy/feats.scp"))).dim == 23
    cli("make-mfcc", "--num-ceps", 5, data)
    assert run()
    write("copy/feats.scp", "")
    cli(*derive, data, "copy")
    assert FeatureStore(Path("copy"), list(table("copy/feats.scp"))).dim == 5


def test_a_subset_of_noisy_copies_has_every_snr():
    write_toy_data("data", [0, 1], 4)
    cli(
        "add-noise",
        "--noise",
        "white",
        "--noise-seconds",
        3,
        "--snrs",
        "0,5,10,15",
        "data",
        "noisy",
    )
    cli("subset-data-dir", "noisy", 8, "part")
    snrs = sorted(int(utterance.snr) for utterance in read_data_dir(Path("part")))
    assert snrs == [0, 0, 5, 5, 10, 10, 15, 15]
