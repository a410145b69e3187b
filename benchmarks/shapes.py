"""Time the steps on the same speech in other shapes, to find any that grows faster than its job.

usage: python -m benchmarks.shapes AN4 WORK_DIR
"""

import argparse
import json
import random
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.timing import measured, ours, print_table
from icefall_ext.data.ctm import read_marks
from icefall_ext.data.data_dir import read_data_dir, write_data_dir
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.listening.journal import open_journal
from icefall_ext.listening.plan import Plan
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.pipeline.tables import write_rows

RATE = 16_000
# Utterances used, how many are joined into one, how many of those share a speaker, and the rate.
SHAPES = {
    "tiny": (8, 1, 4, RATE),
    "usual": (480, 1, 12, RATE),
    "44.1 kHz": (480, 1, 12, 44_100),
    "8 long ones": (480, 60, 1, RATE),
    "480 speakers": (480, 1, 1, RATE),
}
# The same, of the words that are cut from the usual shape. Pairs make a large vocabulary.
WORD_SHAPES = {
    "40 words": (40, 1, 10, RATE),
    "4000": (4000, 1, 200, RATE),
    "2000 pairs": (4000, 2, 100, RATE),
}
TERMS_PER_TOKEN, LISTENERS = 10, 10
FEW = "--num-iters 8 --max-iter-inc 6 --realign-iters 4,6"
STEPS = [
    "utils/validate_data_dir.sh data",
    "steps/add_noise.sh --noise speech-shaped data noisy",
    "steps/make_feats.sh --front-end gabor noisy",
    "steps/make_mfcc.sh data",
    f"steps/train_mono.sh {FEW} data ../../lang mono",
    "steps/align_si.sh data ../../lang mono ali",
    "steps/get_train_ctm.sh data ../../lang ali",
    f"steps/train_deltas.sh {FEW} 500 4000 data ../../lang ali tri1",
    f"steps/train_lda_mllt.sh {FEW} 500 4000 data ../../lang ali tri2",
    f"steps/train_sat.sh {FEW} 500 4000 data ../../lang ali tri3",
    "steps/train_nnet.sh --epochs 1 data ../../lang ali nnet",
    "steps/train_ctc.sh --epochs 1 data ../../lang ctc",
    "utils/mkgraph.sh ../../lang tri3 tri3/graph",
    "steps/decode_fmllr.sh --skip-scoring true tri3/graph data tri3/decode",
    "steps/score.sh data tri3/graph tri3/decode",
    "steps/report.sh data report tri3/decode",
    "steps/train_mmi.sh --num-iters 1 data ../../lang tri1 mmi",
    "steps/train_lfmmi.sh --epochs 1 data ../../lang lfmmi",
    "steps/train_tandem.sh --num-epochs 1 noisy ali/phones.ctm tandem",
    "steps/make_feats.sh --front-end log-mel noisy",
    "steps/select_gabor_filters.sh --substitutions 500 --labels ali/phones.ctm noisy filters",
    "steps/get_phone_text.sh data ../../lang mono phones",
    "steps/tune_phones.sh data phones ../../lang tri1 tri1/tuning_phones",
    "steps/train_resynthesis.sh data inverse",
    "steps/resynthesise.sh --corrections 0 inverse data resynthesised",
]
WORD_STEPS = [
    "utils/copy_data_dir.sh data bands",
    "steps/make_fbank.sh bands",
    "steps/make_mfcc.sh --use-energy false data",
    f"steps/train_mono.sh {FEW} --cmvn none data ../../lang mono",
    "steps/align_si.sh data ../../lang mono ali",
    "steps/get_train_ctm.sh --textgrids false data ../../lang ali",
    "steps/train_nnet.sh --epochs 1 bands ../../lang ali nnet",
    "steps/fuse_models.sh nnet mono fused",
    "steps/train_discrete.sh data ../../lang discrete",
    "steps/train_phonemes.sh data ali/phones.ctm phonemes",
    "steps/train_templates.sh --method msm data phonemes msm",
    "steps/decode_templates.sh --skip-scoring true data msm/decode",
    "steps/train_templates.sh --method rctc data phonemes rctc",
    "steps/decode_templates.sh --skip-scoring true data rctc/decode",
    "steps/get_phone_text.sh data ../../lang mono phones",
    "utils/subset_data_dir.sh data 40 queries",
    "utils/make_phone_graph.sh phones ../../lang mono mono/graph_phones",
    "steps/tune_phones.sh data phones ../../lang mono mono/tuning_phones",
    "utils/make_index.sh terms.txt ../../lang/lexiconp.txt index",
    "steps/retrieve.sh index queries mono ranks",
    "steps/prepare_listening_test.sh closed_sets.tsv data test",
    "steps/collect_responses.sh test",
]


def reshaped(
    source: list[Utterance], folder: Path, used: int, joined: int, per_speaker: int, rate: int
) -> Iterator[Utterance]:
    folder.mkdir(parents=True, exist_ok=True)
    for number, first in enumerate(range(0, used, joined)):
        parts, speaker = source[first : first + joined], f"s{number // per_speaker:03}"
        samples = np.concatenate([load_samples(part) for part in parts]) / FULL_SCALE
        name = f"{speaker}-{number:03}"
        soundfile.write(path := folder / f"{name}.wav", soxr.resample(samples, RATE, rate), rate)
        text = " ".join(word for part in parts for word in part.words)
        yield Utterance(name, Recording(name, "file", str(path)), speaker, text)


def write_task(utterances: list[Utterance], folder: Path) -> None:
    """The transcripts as a closed set, and as terms among random strings of their words."""
    said, rng = sorted({" ".join(u.words) for u in utterances}), random.Random(0)
    rows = [["all", text, text] for text in said]
    write_rows(folder / "closed_sets.tsv", ["closed_set", "word", "response"], rows)
    others = (" ".join(rng.choices(said, k=3)) for _ in range(TERMS_PER_TOKEN * len(utterances)))
    write_lines(folder / "terms.txt", [*said, *others])


def answer(test: Path) -> None:
    """Simulated listeners, who are always right."""
    plan = Plan.read(test)
    for listener in range(LISTENERS):
        with open_journal(test, plan, f"l{listener}") as journal, journal.path.open("a") as stream:
            for number, *_ in journal.session.order:
                given = {"response": plan.stimuli[number].presented, "seconds": 1, "time": ""}
                for event in ({"event": "play"}, {"event": "response", **given}):
                    print(json.dumps({**event, "stimulus": number}), file=stream)


def timed_steps(
    source: list[Utterance], folder: Path, shape: tuple[int, ...], steps: list[str]
) -> Iterator[str]:
    shutil.rmtree(folder, ignore_errors=True)
    utterances = list(reshaped(source, folder / "wav", *shape))
    write_data_dir(folder / "data", utterances, lhotse=False)
    write_task(utterances, folder)
    for step in steps:
        if "collect_responses" in step:
            answer(folder / "test")
        cost = measured(f"{shlex.quote(str(ROOT))}/{step}", folder)
        yield f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"


def print_times(
    source: list[Utterance], work: Path, shapes: Mapping[str, tuple[int, ...]], steps: list[str]
) -> None:
    list(timed_steps(source, work / "warm-up", next(iter(shapes.values())), steps))  # compiles
    columns = [timed_steps(source, work / str(n), s, steps) for n, s in enumerate(shapes.values())]
    names = (Path(step.split()[0]).stem for step in steps)
    print_table([["step", *shapes], *map(list, zip(names, *columns, strict=True))])


def words_in(folder: Path) -> Iterator[Utterance]:
    utterances = {u.id: u for u in read_data_dir(folder / "data")}
    for mark in read_marks(folder / "ali/ctm"):
        whole = utterances[mark.utterance]
        yield replace(whole, text=mark.label, start=mark.start, duration=mark.end - mark.start)


def benchmark(an4: Path, work: Path) -> None:
    ours("egs/an4/run.sh", "--corpus", an4, "--work-dir", work / "an4", "--stop-stage", "3")
    shutil.copytree(work / "an4/data/lang", work / "lang", dirs_exist_ok=True)
    source = sorted(read_data_dir(work / "an4/data/train"), key=lambda u: u.speaker)
    print_times(source, work / "sentences", SHAPES, STEPS)
    words = islice(
        cycle(words_in(work / "sentences/1")), max(shape[0] for shape in WORD_SHAPES.values())
    )
    print_times(list(words), work / "words", WORD_SHAPES, WORD_STEPS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("an4", "work"):
        parser.add_argument(argument, type=lambda text: Path(text).resolve())
    benchmark(**vars(parser.parse_args()))
