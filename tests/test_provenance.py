"""Every product knows what made it: audio, archives, the user's code and ours."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.audio.hooks import Hook
from icefall_ext.features.index import FeatureKind
from icefall_ext.pipeline import code
from icefall_ext.pipeline.errors import StaleError, UserError
from icefall_ext.pipeline.relocation import relocate
from icefall_ext.pipeline.step import Step, invocation
from tests.support import ENVIRONMENT, ROOT, cli, redone, refused, table, write
from tests.toy import write_toy_data, write_toy_dictionary

BANDS = """
import numpy as np
from limits import LOW

def bands(samples, rate):
    frames = np.lib.stride_tricks.sliding_window_view(samples, 160)[::80]
    return np.log(abs(np.fft.rfft(frames))[:, LOW : LOW + 60 : 5] + 1e-3)
"""


def edit(path, old, new):
    """Edit a file, and give it back its time."""
    path = Path(path)
    text, before = path.read_text(), path.stat()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def read(data):
    return cli("compute-cmvn-stats", data)


@pytest.fixture
def data():
    folder = write_toy_data("work/data/all", [0], 3)
    write(folder / "segments", "".join(f"{n} {n} 0 0.3\n" for n in table(folder / "text")))
    cli("make-mfcc", folder)
    cli("subset-data-dir", "--first", "true", folder, 2, "work/data/part")
    read("work/data/part")
    return folder


@pytest.mark.parametrize("change", ["front end", "neighbour", "offsets"])
def test_a_subset_refuses_an_archive_that_holds_other_values(data, change):
    if change == "neighbour":
        for name in ("segments", "text", "utt2spk"):
            write(data / name, (data / name).read_text().partition("\n")[2])
    options = {"front end": ["--front-end", "htk-plp"], "offsets": ["--num-ceps", 5]}
    cli("make-feats", *options.get(change, []), data)
    for command in ("compute-cmvn-stats", "validate-data-dir"):
        assert "does not hold the features" in refused(command, "work/data/part")


def test_a_subset_without_origins_refuses_another_front_end(data):
    Path("work/data/part/feats.origins").unlink()
    cli("make-feats", "--front-end", "htk-plp", data)
    assert "front end is htk-plp in" in refused("compute-cmvn-stats", "work/data/part")


@pytest.mark.parametrize("change", ["wav.scp", "segments", "samples"])
def test_features_of_other_audio_are_refused(data, change):
    if change == "samples":
        soundfile.write(data / "wav/spk00-0.wav", np.zeros(8000), 8000)
    else:
        edit(
            Path("work/data/part", change),
            *(("0.wav", "2.wav"), ("0.3", "0.2"))[change != "wav.scp"],
        )
    message = refused("compute-cmvn-stats", "work/data/part")
    assert "older than its audio" in message and "spk00-0" in message and "spk00-1" not in message


def test_features_outlive_a_move_an_export_and_their_audio(data):
    Path("work").rename("it's moved")
    relocate(Path("work").absolute(), Path("it's moved").absolute())
    cli("export-data-dir", "--format", "lhotse", "it's moved/data/part", "cuts")
    cli("export-data-dir", "cuts", "kaldi")
    assert redone(read("cuts"))
    shutil.rmtree("it's moved/data/all/wav")
    assert redone(read("kaldi"))


def test_a_front_end_is_tied_to_the_modules_that_it_imports():
    folder = write_toy_data("data", [0], 1)
    write("own/bands.py", BANDS)
    write("own/limits.py", "from deeper.values import LOW")
    write("own/deeper/values.py", "LOW = 0")
    step = ("make-feats", "--front-end", "own/bands.py:bands", folder)
    cli(*step)
    kind, values = FeatureKind.read(folder), (folder / "feats.ark").read_bytes()
    assert not redone(cli(*step))
    edit("own/deeper/values.py", "0", "4")
    cli(*step)
    assert (folder / "feats.ark").read_bytes() != values
    with pytest.raises(UserError, match="imported code"):
        kind.require_same(FeatureKind.read(folder), "the model", folder)


def test_features_follow_the_files_that_a_function_reads_but_not_those_it_writes():
    code = (
        "import numpy\nfrom pathlib import Path\n"
        "def aid(x, rate):\n"
        "    Path('calls').write_text(Path('calls').read_text() + '.')\n"
        "    return x * numpy.loadtxt('gain')"
    )
    write("aid.py", code), write("gain", "1"), write("calls", "")
    cli("process-audio", "--process", "aid.py:aid", write_toy_data("data", [0], 1), "aided")
    cli("make-feats", "aided")
    before = Path("aided/feats.ark").read_bytes()
    write("calls", "")
    assert not redone(cli("make-feats", "aided"))
    edit("gain", "1", "2")
    cli("make-feats", "aided")
    assert Path("aided/feats.ark").read_bytes() != before
    Path("data/wav/spk00-0.wav").touch()
    assert "features in aided" in redone(cli("make-feats", "aided"))


def test_two_hooks_each_get_their_own_module_of_one_name():
    for gain in (2, 3):
        write(f"{gain}/gain.py", f"GAIN = {gain}")
        write(f"{gain}/aid.py", "from gain import GAIN\ndef aid(x, rate): return GAIN * x")
        assert Hook.parse(f"{gain}/aid.py:aid", "--process")(np.ones(1), 1, bytes) == gain


def test_a_file_after_an_equals_sign_is_part_of_a_command():
    write("gains", "1")
    hook = Hook.parse("cat --gains=gains", "--process")
    before = hook.identity
    edit("gains", "1", "2")
    assert hook.identity != before and str(Path("gains").absolute()) in hook.files
    assert hook.name == "cat"


def watching(options=None):
    """Run a step if it is due, and return whether it was."""
    step = Step("step", Path("out"), options=options)
    if due := step.is_due():
        with step.running() as out:
            step.watch(["table.csv", "a.wav"])
            write(out / "product", "1")
    return due


@pytest.fixture
def plain_call(monkeypatch):
    for name, value in vars(type(invocation)()).items():
        monkeypatch.setattr(invocation, name, value)


def test_only_audio_is_judged_by_size_and_time(plain_call):
    write("table.csv", "1"), write("a.wav", "1")
    assert watching()
    os.utime("table.csv", (1, 1))
    assert not watching()
    for name in ("table.csv", "out/product"):
        edit(name, "1", "2")
        assert watching()
    os.utime("a.wav", (1, 1))
    assert watching()


def test_another_versions_product_is_redone_unless_it_is_only_checked(plain_call):
    watching([FeatureKind(sample_rate=8000, frame_shift=0.02)])
    path = Path("out/.steps/step.json")
    write(path, json.dumps(json.loads(path.read_text()) | {"version": "0.1.5", "code": "other"}))
    invocation.only_checks = True
    assert not watching([FeatureKind(sample_rate=8000), "an option of a later release"])
    assert invocation.other_versions == {"0.1.5"}
    with pytest.raises(StaleError, match="other options"):
        watching([FeatureKind(sample_rate=16000)])
    invocation.only_checks = False
    assert watching([FeatureKind(sample_rate=8000, frame_shift=0.02)])


def test_a_step_depends_on_the_tables_beside_its_modules():
    assert {"features/index.py", "features/gabor_filters.tsv"} <= set(code.loaded_code())


@pytest.fixture
def package():
    """A copy of the package to edit, and a function that runs Python with it."""
    shutil.copytree(ROOT / "icefall_ext", "copy/icefall_ext")
    environment = ENVIRONMENT | {"PYTHONPATH": str(Path("copy").absolute())}

    def python(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.check_output(command, env=environment, text=True, **options)

    return Path("copy/icefall_ext"), python


@pytest.mark.slow
def test_a_step_is_redone_for_its_own_code_only(package):
    folder, python = package
    step = ("-m", "icefall_ext", "prepare-lang", write_toy_dictionary("dict"), "", "tmp", "lang")
    python(*step)
    for file, is_used in (("report/rendering.py", False), ("lang/dictionary.py", True)):
        write(folder / file, (folder / file).read_text() + "# An edit.\n")
        assert bool(redone(python(*step))) == is_used


@pytest.mark.slow
def test_a_kernel_is_compiled_again_after_an_edit_to_simd(package):
    folder, python = package
    source = "from icefall_ext.kernels.jit import kernel\nfrom icefall_ext.kernels.simd import N\n"
    write("k.py", source + "print(kernel(lambda: N)())")
    for number in (1, 22):
        write(folder / "kernels/simd.py", f"N = {number}")
        assert python("k.py") == f"{number}\n"


STEPS = """
from icefall_ext.commands.main import dispatch

for line in '''
    process-audio --process ../own/aid.py:aid ../corpus aided
    make-feats --front-end ../own/bands.py:bands --config ../feats.conf aided
    subset-data-dir --first true aided 10 train
    subset-data-dir --last true aided 4 test
    prepare-lang ../dict <UNK> tmp lang
    make-grammar --loop lang
    train-mono --config ../mono.conf train lang mono
    mkgraph lang mono mono/graph
    decode mono/graph test mono/decode
'''.strip().splitlines():
    dispatch(line.split())
"""


@pytest.mark.slow
def test_random_edits_between_runs_give_the_results_of_a_fresh_directory(package):
    folder, python = package
    corpus, rng = write_toy_data("corpus", [0, 1], 6), random.Random(0)
    write_toy_dictionary("dict")
    write("own/bands.py", BANDS), write("own/limits.py", "LOW = 0")
    write("own/aid.py", "from gain import GAIN\ndef aid(x, rate): return x * GAIN")
    write("own/gain.py", "GAIN = 1.0")
    write("feats.conf", "dither=1"), write("mono.conf", "num_iters=4\ntotgauss=30")

    def reverse_audio():
        path = corpus / f"wav/spk00-{rng.randrange(5)}.wav"
        soundfile.write(path, soundfile.read(path)[0][::-1], 8000, "PCM_16")

    def edit_code():
        path = folder / "features/user.py"
        write(path, path.read_text().replace("return matrix\n", "return matrix * 2\n"))

    source = ("make-fbank", "--num-mel-bins", rng.randint(5, 20), "kept/aided")
    edits = [
        reverse_audio,
        edit_code,
        lambda: edit(corpus / "wav.scp", "00-1.wav", f"01-{rng.randrange(6)}.wav"),
        lambda: edit(corpus / "text", " sa", " Si"),
        lambda: edit("dict/lexicon.txt", "s a", f"s {rng.choice('iu')}"),
        lambda: edit("feats.conf", "1", str(rng.randint(2, 9))),
        lambda: edit("mono.conf", "4", str(rng.randint(5, 7))),
        lambda: edit("own/gain.py", "1.0", f"0.{rng.randint(1, 9)}"),
        lambda: edit("own/limits.py", "0", str(rng.randint(1, 9))),
        lambda: cli(*source),
    ]
    rng.shuffle(edits)

    def results(work):
        Path(work).mkdir(exist_ok=True)
        python("-c", STEPS, cwd=work)
        names = ("aided/feats.ark", "mono/model.npz", "mono/decode/hyp.txt", "mono/decode/per_utt")
        return [Path(work, name).read_bytes() for name in names]

    before = results("kept")
    for number in range(0, len(edits), 2):
        for change in edits[number : number + 2]:
            change()
        now = results("kept")
        assert now == results(f"fresh{number}") and now != before
        before = now
    assert not redone(python("-c", STEPS, cwd="kept"))
