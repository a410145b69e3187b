"""Time the ladder, decoding and MFCCs beside Kaldi's, with the same data, sizes and cores.

usage: python -m benchmarks.kaldi KALDI_WSJ_S5 AN4 AURORA2 WORK_DIR
Kaldi's programs must be on PATH; KALDI_WSJ_S5 is the folder with its steps/ and utils/.
"""

import argparse
import re
import shutil
from pathlib import Path

from benchmarks.timing import ours, print_ratios, run, seconds
from icefall_ext.corpora.aurora2.layout import AVERAGED_SNRS
from icefall_ext.data.data_dir import read_data_dir, write_data_dir
from icefall_ext.data.loading import load_samples
from icefall_ext.data.utterance import Recording
from icefall_ext.models.gmm.model import Model
from icefall_ext.pipeline.executor import available_cores
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.installation import ROOT

JOBS = available_cores()
# Our defaults stop at smaller models. With these they grow as Kaldi's do.
KALDIS_THRESHOLDS = ["--min-count", "20", "--split-threshold", "300"]
MFCC_CONF = ROOT / "egs/aurora2/conf/mfcc.conf"
Row = tuple[str, float, float]


class Kaldi:
    """A Kaldi recipe folder."""

    def __init__(self, scripts: Path, folder: Path, rate: int) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "conf").mkdir(parents=True)
        for name in ("steps", "utils"):
            (folder / name).symlink_to(scripts / name)
        # With a BLAS thread per core in every job, Kaldi's transforms take several times longer.
        settings = 'PATH="$PWD/utils:$PATH" LC_ALL=C OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1'
        write_lines(folder / "path.sh", [f"export {settings}"])
        write_lines(folder / "conf/mfcc.conf", ["--use-energy=false", f"--sample-frequency={rate}"])
        self.folder = folder

    def __call__(self, line: str) -> float:
        return seconds(
            run, ["bash", "-c", f"set -eo pipefail; . ./path.sh; {line}"], cwd=self.folder
        )

    def prepare_lang(self, lang: Path) -> None:
        entries = [line.split() for line in (lang / "lexiconp.txt").read_text().splitlines()]
        lexicon = {"<UNK> SIL", *(" ".join([word, *phones]) for word, _, *phones in entries)}
        folder = self.folder / "data/dict"
        folder.mkdir(parents=True)
        write_lines(folder / "lexicon.txt", sorted(lexicon))
        write_lines(
            folder / "nonsilence_phones.txt", sorted({p for e in entries for p in e[2:]} - {"SIL"})
        )
        for name in ("silence_phones.txt", "optional_silence.txt"):
            write_lines(folder / name, ["SIL"])
        self("utils/prepare_lang.sh data/dict '<UNK>' data/tmp data/lang")


def print_sizes(theirs: Path, mine: Path) -> None:
    pdfs, gaussians = re.findall(
        r"of (?:pdfs|gaussians) (\d+)", run(["gmm-info", theirs / "final.mdl"])
    )
    print(f"{theirs.name}: Kaldi {pdfs} pdfs, {gaussians} Gaussians; we {Model.read(mine).size}")


def ladder(scripts: Path, corpus: Path, work: Path) -> list[Row]:
    """Each step with the alignment before it."""
    systems = ["--systems", "mono,tri1,tri2,tri3", "--stop-stage", "5"]
    ours("egs/an4/run.sh", "--corpus", corpus, "--work-dir", work, *systems)
    kaldi = Kaldi(scripts, work / "kaldi", 16000)
    ours("utils/export_data_dir.sh", work / "data/train", kaldi.folder / "data/train")
    kaldi(f"steps/make_mfcc.sh --nj {JOBS} data/train; steps/compute_cmvn_stats.sh data/train")
    kaldi.prepare_lang(work / "data/lang")
    rows, below = [], ""
    steps = {
        "mono": "train_mono",
        "tri1": "train_deltas",
        "tri2": "train_lda_mllt",
        "tri3": "train_sat",
    }
    for system, step in steps.items():
        lines = [f"steps/{step}.sh --nj {JOBS} data/train data/lang exp/mono"]
        if below:
            lines = [
                f"steps/align_si.sh --nj {JOBS} data/train data/lang exp/{below} exp/{below}_ali",
                f"steps/{step}.sh 1800 9000 data/train data/lang exp/{below}_ali exp/{system}",
            ]
        mine = [line.split() for line in lines]
        mine[-1] += KALDIS_THRESHOLDS[: 2 if system == "mono" else 4]
        own = sum(seconds(ours, *words, "--force", cwd=work) for words in mine)
        peer = sum(map(kaldi, lines))
        print_sizes(kaldi.folder / "exp" / system, work / "exp" / system)
        rows.append((f"AN4, training {system}", peer, own))
        below = system
    return [*rows, ("AN4, the whole ladder", sum(r[1] for r in rows), sum(r[2] for r in rows))]


def as_wav_files(data: Path, dest: Path, wavs: Path) -> None:
    """Kaldi would otherwise pay for a shell per file."""
    import soundfile

    wavs.mkdir(exist_ok=True)
    utterances = read_data_dir(data)
    for utterance in utterances:
        path = wavs / f"{utterance.id}.wav"
        soundfile.write(path, load_samples(utterance).astype("int16"), 8000)
        utterance.recording, utterance.duration = Recording(utterance.id, "file", str(path)), None
        utterance.channel = None
        utterance.speaker, utterance.gender = utterance.id, None  # means are per utterance
    write_data_dir(dest, utterances, lhotse=False)


def digits(scripts: Path, corpus: Path, work: Path) -> list[Row]:
    """Multi-condition models on the test strings from 0 to 20 dB."""
    options = ["--systems", "mono,tri1", "--training", "multi", "--stop-stage", "5"]
    ours("egs/aurora2/run.sh", "--corpus", corpus, "--work-dir", work, *options)
    sources = ["data/mfcc/train_multi", "data/lang_phones", "exp/mono_multi_ali"]
    as_large: list[str | Path] = [
        "--config",
        MFCC_CONF.with_name("mono.conf"),
        "--totgauss",
        "1000",
    ]
    ours("steps/train_mono.sh", *as_large, *sources[:2], "exp/mono_multi", cwd=work)
    ours(
        "steps/train_deltas.sh", *KALDIS_THRESHOLDS, 300, 3000, *sources, "exp/tri1_multi", cwd=work
    )
    where = ",".join(f"snr={snr}" for snr in AVERAGED_SNRS)
    ours("utils/subset_data_dir.sh", "--where", where, "data/test", "data/noisy", cwd=work)
    kaldi = Kaldi(scripts, work / "kaldi", 8000)
    for source, part in (("train_multi", "train"), ("noisy", "test")):
        as_wav_files(work / "data" / source, kaldi.folder / "data" / part, work / "kaldi/wavs")
    ours("utils/copy_data_dir.sh", "kaldi/data/test", "data/timed", cwd=work)
    own = seconds(
        ours, "steps/make_mfcc.sh", "--force", "--config", MFCC_CONF, "data/timed", cwd=work
    )
    rows = [("digits, MFCCs", kaldi(f"steps/make_mfcc.sh --nj {JOBS} data/test"), own)]

    kaldi.prepare_lang(work / "data/lang_phones")
    words = (work / "data/lang_phones/words.txt").read_text().split()[2:-6:2]
    write_lines(kaldi.folder / "G.txt", [*(f"0 0 {word} {word} 2.48" for word in words), "0 2.48"])
    tables = "--isymbols=data/lang/words.txt --osymbols=data/lang/words.txt"
    kaldi(
        f"fstcompile {tables} G.txt | fstarcsort > data/lang/G.fst; "
        f"steps/make_mfcc.sh --nj {JOBS} data/train; steps/compute_cmvn_stats.sh data/train; "
        f"steps/compute_cmvn_stats.sh data/test; "
        f"steps/train_mono.sh --nj {JOBS} data/train data/lang exp/mono; "
        f"steps/align_si.sh --nj {JOBS} data/train data/lang exp/mono exp/ali; "
        "steps/train_deltas.sh 300 3000 data/train data/lang exp/ali exp/tri1"
    )
    for system in ("mono", "tri1"):
        rows.append(decoding(kaldi, work, system, f"exp/{system}_multi", "test", "data/timed"))
    return [*rows, *large_model(kaldi, work)]


def decoding(kaldi: Kaldi, work: Path, system: str, model: str, part: str, data: str) -> Row:
    """Kaldi's exp/SYSTEM on its data/PART, and our model on the same strings."""
    kaldi(f"utils/mkgraph.sh data/lang exp/{system} exp/{system}/graph")
    kaldi(f"utils/split_data.sh data/{part} {JOBS}")
    own = f"data/{part}/split{JOBS}/JOB"
    peer = kaldi(
        f"utils/run.pl JOB=1:{JOBS} exp/{system}/decode.JOB.log gmm-decode-faster --beam=13 "
        f"--acoustic-scale=0.083333 exp/{system}/final.mdl exp/{system}/graph/HCLG.fst "
        f"'ark,s,cs:apply-cmvn scp:{own}/cmvn.scp scp:{own}/feats.scp ark:- | "
        f"add-deltas ark:- ark:- |' ark,t:exp/{system}/words.JOB"
    )
    ours("utils/mkgraph.sh", "data/lang_phones", model, f"{model}/graph", cwd=work)
    print_sizes(kaldi.folder / "exp" / system, work / model)
    arguments = ["--force", "--skip-scoring", f"{model}/graph", data, f"{model}/timed"]
    return (
        f"digits, decoding {system}",
        peer,
        seconds(ours, "steps/decode.sh", *arguments, cwd=work),
    )


def large_model(kaldi: Kaldi, work: Path) -> list[Row]:
    """A few iterations on all the strings, since fewer would not fill so many Gaussians."""
    ours("utils/copy_data_dir.sh", "kaldi/data/train", "data/more", cwd=work)
    ours("steps/make_mfcc.sh", "--config", MFCC_CONF, "data/more", cwd=work)
    for line in (
        "utils/combine_data.sh data/all data/timed data/more",
        "utils/subset_data_dir.sh data/timed 500 data/few",
        "steps/align_si.sh data/all data/lang_phones exp/mono_multi exp/all",
    ):
        script, *arguments = line.split()
        ours(script, *arguments, cwd=work)
    kaldi(
        "utils/combine_data.sh data/all data/test data/train; "
        "utils/subset_data_dir.sh data/test 500 data/few; "
        f"steps/align_si.sh --nj {JOBS} data/all data/lang exp/mono exp/all"
    )
    line = "steps/train_deltas.sh --num-iters 8 --max-iter-inc 4 --realign-iters 7 2000"
    # We drop more of the starved Gaussians, so we need a higher ceiling to end with as many.
    mine = f"{line} 57000 data/all data/lang_phones exp/all exp/large --force".split()
    own = seconds(ours, *mine, *KALDIS_THRESHOLDS, "--min-count", "5", cwd=work)
    peer = kaldi(f"{line} 50000 data/all data/lang exp/all exp/large")
    decoded = decoding(kaldi, work, "large", "exp/large", "few", "data/few")
    return [("digits, training large", peer, own), decoded]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("scripts", "an4", "aurora2", "work_dir"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    given = parser.parse_args()
    print_ratios("Kaldi", digits(given.scripts, given.aurora2, given.work_dir / "digits"))
    print_ratios("Kaldi", ladder(given.scripts, given.an4, given.work_dir / "an4"))


if __name__ == "__main__":
    main()
