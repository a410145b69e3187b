"""Time each step from audio to a tuned score beside Kaldi's, with default options on both sides.

usage: python -m benchmarks.kaldi KALDI_WSJ_S5 CORPUS WORK_DIR
Kaldi's programs must be on PATH; KALDI_WSJ_S5 is the folder with its steps/ and utils/. CORPUS is
AN4, or a task of 16 kHz speech: a folder with data/train, data/test, dict/ and lm.arpa.
"""

import argparse
import gzip
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import ours, print_ratios, print_table, run, seconds
from icefall_ext.lang.dictionary import Dictionary
from icefall_ext.models.gmm.model import Model
from icefall_ext.pipeline.executor import available_cores
from icefall_ext.pipeline.files import write_lines

JOBS = available_cores()
TRAINING = {
    "mono": "train_mono",
    "tri1": "train_deltas",
    "tri2": "train_lda_mllt",
    "tri3": "train_sat",
}
TASK_CEILINGS, AN4_CEILINGS = "2000 15000", "1800 9000"  # leaves and Gaussians
Job = tuple[str, list[str], list[str]]  # its name, Kaldi's commands and ours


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


def prepare(corpus: Path, work: Path, kaldi: Path) -> str:
    """Give both sides the same data, dictionary and n-grams. Return the ceilings of the models."""
    is_task = (corpus / "lm.arpa").exists()
    if is_task:
        shutil.copytree(corpus / "data", work / "data", dirs_exist_ok=True)
        shutil.copytree(corpus / "dict", work / "data/local/dict", dirs_exist_ok=True)
        shutil.copy(corpus / "lm.arpa", work / "data/local")
    else:
        ours("egs/an4/run.sh", "--corpus", corpus, "--work-dir", work, "--stop-stage", "1")
    for part in ("train", "test"):
        ours("utils/export_data_dir.sh", work / "data" / part, kaldi / "data" / part)
    shutil.copytree(work / "data/local/dict", kaldi / "data/local/dict")
    speech = Dictionary.read(work / "data/local/dict").nonsilence
    write_lines(kaldi / "data/local/dict/nonsilence_phones.txt", speech)
    for side in (work, kaldi):
        packed = gzip.compress((work / "data/local/lm.arpa").read_bytes())
        (side / "data/local/lm.arpa.gz").write_bytes(packed)
    (kaldi / "local").mkdir()
    (kaldi / "local/score.sh").symlink_to("../steps/scoring/score_kaldi_wer.sh")
    return TASK_CEILINGS if is_task else AN4_CEILINGS


def jobs(ceilings: str) -> Iterator[Job]:
    """Yield all that leads from audio to the four systems' scores."""
    nj, parts = f"--nj {JOBS}", ("data/train", "data/test")
    yield (
        "features",
        [f"steps/make_mfcc.sh {nj} {data} && steps/compute_cmvn_stats.sh {data}" for data in parts],
        [f"steps/make_mfcc.sh --config kaldi/conf/mfcc.conf {data}" for data in parts],
    )
    lines = [
        "utils/prepare_lang.sh data/local/dict <UNK> data/tmp data/lang_nog",
        "utils/format_lm.sh data/lang_nog data/local/lm.arpa.gz data/local/dict/lexicon.txt "
        "data/lang",
    ]
    yield "lexicon and grammar", [line.replace("<UNK>", "'<UNK>'") for line in lines], lines
    below = ""
    for system, step in TRAINING.items():
        line = f"steps/{step}.sh {nj} data/train data/lang exp/{system}"
        if below:
            line = f"steps/align_si.sh {nj} data/train data/lang exp/{below} exp/{below}_ali"
            yield f"ladder: align_si with {below}", [line], [line]
            line = f"steps/{step}.sh {ceilings} data/train data/lang exp/{below}_ali exp/{system}"
        yield f"ladder: {step}", [line], [line]
        below = system
    for system in TRAINING:
        exp, decode = f"exp/{system}", "decode_fmllr" if system == "tri3" else "decode"
        graph = f"utils/mkgraph.sh data/lang {exp} {exp}/graph"
        test = f"{exp}/graph data/test {exp}/decode"
        tuning = f"steps/tune_weights.sh data/train data/lang {exp} {exp}/tuning"
        yield (
            f"graph, weights and score of {system}",
            [graph, f"steps/{decode}.sh {nj} {test}"],
            [graph, tuning, f"steps/decode.sh --weights {exp}/tuning {test}"],
        )


def one_best() -> Job:
    """Return the decoding of tri1 with one weight, and for Kaldi without lattices."""
    own = f"data/test/split{JOBS}/JOB"
    theirs = (
        f"utils/run.pl JOB=1:{JOBS} exp/tri1/best.JOB.log gmm-decode-faster --beam=13 "
        "--acoustic-scale=0.083333 exp/tri1/final.mdl exp/tri1/graph/HCLG.fst "
        f"'ark,s,cs:apply-cmvn --utt2spk=ark:{own}/utt2spk scp:{own}/cmvn.scp scp:{own}/feats.scp "
        "ark:- | add-deltas ark:- ark:- |' ark,t:exp/tri1/words.JOB"
    )
    mine = "steps/decode.sh exp/tri1/graph data/test exp/tri1/best"
    return "one-best decoding of tri1", [theirs], [mine]


def our_seconds(lines: list[str], work: Path) -> float:
    return sum(seconds(ours, *line.split(), "--force", cwd=work) for line in lines)


def compile_kernels(planned: list[Job], work: Path) -> None:
    """Run our side on part of the data. Compiling is part of installing, as it is for Kaldi."""
    small = work / "small"
    for folder in ("data/local", "kaldi/conf"):
        shutil.copytree(work / folder, small / folder, dirs_exist_ok=True)
    for part, count in (("train", 400), ("test", 3)):
        ours("utils/subset_data_dir.sh", work / "data" / part, count, small / "data" / part)
    our_seconds([line for _, _, mine in planned for line in mine], small)


def word_errors(text: str) -> str:
    return str(re.findall(r"%WER (\S+)", text)[0])


def print_models(kaldi: Kaldi, work: Path) -> None:
    table = [["system", "Kaldi's pdfs, Gaussians", "its best WER", "our model", "our tuned WER"]]
    for system in TRAINING:
        theirs, mine = kaldi.folder / "exp" / system, work / "exp" / system
        sizes = re.findall(r"of (?:pdfs|gaussians) (\d+)", run(["gmm-info", theirs / "final.mdl"]))
        scores = theirs / "decode/scoring_kaldi/best_wer", next(mine.glob("decode/wer_*"))
        best, tuned = (word_errors(path.read_text()) for path in scores)
        table.append([system, ", ".join(sizes), best, Model.read(mine).size, tuned])
    print_table(table)
    kaldi(
        "cat exp/tri1/words.* | utils/int2sym.pl -f 2- data/lang/words.txt | sed 's/<UNK>//g' | "
        "compute-wer --text ark:data/test/text ark:- > exp/tri1/best_wer"
    )
    scores = kaldi.folder / "exp/tri1/best_wer", next(work.glob("exp/tri1/best/wer_*"))
    print("one-best WER: Kaldi {}, we {}".format(*(word_errors(p.read_text()) for p in scores)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("scripts", "corpus", "work_dir"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    given = parser.parse_args()
    work, kaldi = given.work_dir, Kaldi(given.scripts, given.work_dir / "kaldi", 16000)
    rows, planned = [], [*jobs(prepare(given.corpus, work, kaldi.folder)), one_best()]
    compile_kernels(planned, work)
    for name, theirs, mine in planned:
        rows.append((name, sum(map(kaldi, theirs)), our_seconds(mine, work)))
        print("{}: {:.2f} s against {:.2f}".format(*rows[-1]), flush=True)
    ladder = [row for row in rows if row[0].startswith("ladder")]
    for name, part in (("the whole ladder", ladder), ("from audio to four scores", rows[:-1])):
        rows.append((name, sum(row[1] for row in part), sum(row[2] for row in part)))
    print_ratios("Kaldi", rows)
    print_models(kaldi, work)


if __name__ == "__main__":
    main()
