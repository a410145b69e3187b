"""Time the lexicon, a trigram model, its graph and decoding beside Kaldi's, on 10,000 words.

usage: python -m benchmarks.large_vocabulary KALDI_WSJ_S5 CMUDICT LADDER_DIR WORK_DIR
LADDER_DIR is the WORK_DIR of benchmarks.kaldi on AN4, with both sides' triphones. The language
model is estimated on AN4's training text and on random sentences with Zipf's word frequencies.
"""

import argparse
import random
import re
import shutil
from pathlib import Path

from benchmarks.kaldi import JOBS, Kaldi
from benchmarks.timing import measured, ours, print_table, run
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.task_files import write_dictionary
from icefall_ext.lang.ngrams import estimate_ngrams
from icefall_ext.lang.pronunciations import phones_of, read_pronunciations
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.installation import ROOT

WORDS, SENTENCES = 10_000, 20_000
# Both sides take these lines as they are.
STEPS = [
    "utils/prepare_lang.sh ../dict '<UNK>' data/tmp data/lang",
    "utils/format_lm.sh data/lang ../lm.arpa.gz ../dict/lexicon.txt data/lang_test",
    "utils/mkgraph.sh data/lang_test exp/tri1 exp/tri1/graph",
]


def write_task(cmudict: Path, ladder: Path, work: Path) -> None:
    """AN4's words, and others that need no further phones."""
    lexicon = read_pronunciations(ladder / "data/local/dict/lexicon.txt")
    phones, rng = set(phones_of(lexicon, lexicon)), random.Random(0)
    others = {
        word.upper(): ways
        for word, ways in read_pronunciations(cmudict, strip_stress=True).items()
        if word.isalpha() and word.upper() not in lexicon and all(map(phones.issuperset, ways))
    }
    lexicon |= {word: others[word] for word in rng.sample(list(others), WORDS - len(lexicon))}
    shutil.rmtree(work / "dict", ignore_errors=True)
    entries = [(word, way) for word in sorted(lexicon) for way in lexicon[word]]
    write_dictionary(work / "dict", entries, ["SIL"], ["SIL"])
    write_lines(work / "dict/nonsilence_phones.txt", sorted(phones - {"SIL"}))

    words = [word for word in lexicon if word != "<UNK>"]
    drawn = iter(rng.choices(words, [1 / rank for rank in range(1, WORDS)], k=20 * SENTENCES))
    text = [[next(drawn) for _ in range(rng.randint(3, 17))] for _ in range(SENTENCES)]
    text += [utterance.words for utterance in read_data_dir(ladder / "data/train")]
    ngrams = estimate_ngrams(text, words, 3)
    lines = ["\\data\\", *(f"ngram {order}={len(ngrams[order])}" for order in (1, 2, 3))]
    print(", ".join(lines[1:]))
    for order in (1, 2, 3):
        lines += ["", f"\\{order}-grams:"]
        for gram, (chance, back_off) in sorted(ngrams[order].items()):
            lines.append(f"{chance:.6f}\t{' '.join(gram)}" + f"\t{back_off:.6f}" * bool(back_off))
    write_lines(work / "lm.arpa", [*lines, "", "\\end\\"])
    run(["gzip", "-f", work / "lm.arpa"])


def cells(line: str, folder: Path) -> list[str]:
    cost = measured(f". ./path.sh; {line}", folder)
    return [f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", f"{cost.megabytes:.0f}"]


def kaldis_side(scripts: Path, ladder: Path, folder: Path) -> list[list[str]]:
    kaldi = Kaldi(scripts, folder, 16000)
    shutil.copytree(ladder / "kaldi/exp/tri1", folder / "exp/tri1")
    ours("utils/export_data_dir.sh", ladder / "data/test", folder / "data/test")
    kaldi(f"steps/make_mfcc.sh --nj {JOBS} data/test; steps/compute_cmvn_stats.sh data/test")
    kaldi(f"utils/split_data.sh data/test {JOBS}")
    part = f"data/test/split{JOBS}/JOB"
    decoding = (
        f"utils/run.pl JOB=1:{JOBS} exp/decode.JOB.log gmm-decode-faster --beam=13 "
        "--max-active=7000 --acoustic-scale=0.083333 exp/tri1/final.mdl exp/tri1/graph/HCLG.fst "
        f"'ark,s,cs:apply-cmvn --utt2spk=ark:{part}/utt2spk scp:{part}/cmvn.scp "
        f"scp:{part}/feats.scp ark:- | add-deltas ark:- ark:- |' ark,t:exp/words.JOB"
    )
    rows = [cells(line, folder) for line in [*STEPS, decoding]]
    kaldi(
        "mkdir exp/tri1/decode; cat exp/words.* | utils/int2sym.pl -f 2- data/lang/words.txt "
        "> exp/tri1/decode/hyp.txt"
    )
    return rows


def our_side(ladder: Path, folder: Path) -> list[list[str]]:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(
        ladder / "exp/tri1", folder / "exp/tri1", ignore=shutil.ignore_patterns("graph*", "decode*")
    )
    (folder / "path.sh").touch()
    for name in ("steps", "utils"):
        (folder / name).symlink_to(ROOT / name)
    ours("utils/copy_data_dir.sh", ladder / "data/test", folder / "data/test")
    decoding = "steps/decode.sh --skip-scoring true exp/tri1/graph data/test exp/tri1/decode"
    lines = [*STEPS, decoding]
    return [cells(line, folder) for line in lines]


def word_errors(ladder: Path, folder: Path) -> str:
    ours("steps/score.sh", ladder / "data/test", "graph", "exp/tri1/decode", cwd=folder)
    return str(re.findall(r"%WER (\S+)", next(folder.glob("exp/tri1/decode/wer_*")).read_text())[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("scripts", "cmudict", "ladder", "work_dir"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    given = parser.parse_args()
    ladder, work = given.ladder, given.work_dir
    write_task(given.cmudict, ladder, work)
    sides = kaldis_side(given.scripts, ladder, work / "kaldi"), our_side(ladder, work / "ours")
    units = ("s", "CPU s", "MB")
    header = ["job", *(f"{side} {unit}" for side in ("Kaldi", "our") for unit in units)]
    jobs = [*(line.split()[0] for line in STEPS), "decoding"]
    rows = [[job, *theirs, *mine] for job, theirs, mine in zip(jobs, *sides, strict=True)]
    print_table([header, *rows])
    errors = (word_errors(ladder, work / side) for side in ("kaldi", "ours"))
    print("word errors: Kaldi {}%, we {}%".format(*errors))


if __name__ == "__main__":
    main()
