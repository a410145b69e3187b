"""Let sclite judge the confidences on training speakers, a quarter of whom are held out in turn.

usage: python -m benchmarks.confidences AN4 AURORA2 WORK_DIR
sclite must be on PATH.
"""

import argparse
import re
from pathlib import Path

from benchmarks.timing import ours, print_table, run
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.pipeline.files import numbered_fields, write_lines

# These lines train each recipe's models on the speakers that are kept.
TRAINING = {
    "an4": """
        steps/train_mono.sh $kept data/lang $exp/mono
        steps/align_si.sh $kept data/lang $exp/mono $exp/mono_ali
        steps/train_deltas.sh 1800 9000 $kept data/lang $exp/mono_ali $exp/tri1
        steps/align_si.sh $kept data/lang $exp/tri1 $exp/tri1_ali
        steps/train_sat.sh 1800 9000 $kept data/lang $exp/tri1_ali $exp/sat""",
    "aurora2": """
        steps/train_words.sh conf/baseline.schedule $kept data/lang_words $exp/words
        steps/train_mono.sh --config conf/mono.conf $kept data/lang_phones $exp/mono
        steps/align_si.sh $kept data/lang_phones $exp/mono $exp/mono_ali
        steps/train_deltas.sh 300 1500 $kept data/lang_phones $exp/mono_ali $exp/tri1""",
}
QUARTERS = (1, 2, 3)  # The calibration was fitted on the quarter 0.
POOLS = {"an4": "data/train", "aurora2": "data/mfcc/train_multi"}
LANGS = {
    "an4": dict.fromkeys(["mono", "tri1", "sat"], "data/lang"),
    "aurora2": {"words": "data/lang_words", "mono": "data/lang_phones", "tri1": "data/lang_phones"},
}


def held_out(work: Path, recipe: str, quarter: int) -> list[str]:
    """Train without a quarter of the speakers and decode them. Return their references."""
    utterances = read_data_dir(work / POOLS[recipe])
    speakers = sorted({utterance.speaker for utterance in utterances})
    held = speakers[quarter::4]
    for name, own in (("held", held), ("kept", sorted({*speakers} - {*held}))):
        write_lines(work / f"{name}.txt", own)
        flags = ["--spk-list", f"{name}.txt", POOLS[recipe], f"{name}{quarter}"]
        ours("utils/subset_data_dir.sh", *flags, cwd=work)
    folders = {"kept": f"kept{quarter}", "exp": f"exp{quarter}"}
    run(["bash", "-ec", TRAINING[recipe]], cwd=work, env=folders)
    for name, lang in LANGS[recipe].items():
        model = f"exp{quarter}/{name}"
        ours("utils/mkgraph.sh", lang, model, f"{model}/graph", cwd=work)
        ours("steps/decode.sh", f"{model}/graph", f"held{quarter}", f"{model}/decode", cwd=work)
    return [f"{u.id} 1 all 0 999 {u.text}" for u in utterances if u.speaker in held]


def judged(work: Path, name: str) -> list[str]:
    """Return sclite's count of words, word error rate and NCE for all quarters of one model."""
    files = [work / f"exp{quarter}/{name}/decode/ctm" for quarter in QUARTERS]
    rows = sorted((row for path in files for _, row in numbered_fields(path)), key=lambda r: r[0])
    write_lines(work / "ctm", map(" ".join, rows))
    printed = run("sclite -r stm stm -h ctm ctm -s -o sum stdout".split(), cwd=work)
    total = next(row for row in printed.splitlines() if "Sum/Avg" in row)
    _, words, *_, errors, _, entropy = re.findall(r"-?[\d.]+", total)
    return [words, errors, entropy]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("an4", "aurora2", "work_dir"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    given, table = parser.parse_args(), [["corpus", "model", "words", "errors %", "NCE"]]
    for recipe in TRAINING:
        work = given.work_dir / recipe
        flags = ["--corpus", getattr(given, recipe), "--work-dir", work, "--systems", "mono"]
        ours(f"egs/{recipe}/run.sh", *flags, "--stop-stage", 3)
        references = [line for quarter in QUARTERS for line in held_out(work, recipe, quarter)]
        write_lines(work / "stm", sorted(references))
        table += [[recipe, name, *judged(work, name)] for name in LANGS[recipe]]
    print_table(table)


if __name__ == "__main__":
    main()
