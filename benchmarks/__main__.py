"""Reproduce every published ratio for which the peers and the data are at hand.

usage: python -m benchmarks WORK_DIR [--aurora2 DIR] [--an4 DIR] [--kaldi-s5 DIR] ...
HTK, Kaldi and mfa are looked for on PATH. What cannot run is named, with what it lacks.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.recipes import OPTIONAL
from icefall_ext.pipeline.options import flag_of

INPUTS = {
    "aurora2": "AURORA 2, or a corpus in its layout",
    "an4": "the AN4 corpus",
    "task": "a folder with data/train, data/test, dict/ and lm.arpa",
    "kaldi_s5": "Kaldi's egs/wsj/s5",
    "cmudict": "cmudict.dict",
    "hillenbrand": "Hillenbrand's vowels",
    "english_ccc": "the English consistent confusion corpus",
    "ollo_in_noise": "a folder that icefall-ext import-fastaci wrote",
    "spoken_query": "a work directory of egs/spoken_query/run.sh",
}
# Each module, the program of its peer, and its arguments: inputs, or folders of the work directory.
BENCHMARKS = {
    "htk": ("HERest", ["aurora2", "htk"]),
    "kaldi:an4": ("gmm-est", ["kaldi_s5", "an4", "kaldi/an4"]),
    "kaldi:task": ("gmm-est", ["kaldi_s5", "task", "kaldi/task"]),
    "fade": ("fade", ["ollo_in_noise", "fade"]),
    "scale": ("", ["kaldi/task"]),
    "large_vocabulary": ("gmm-est", ["kaldi_s5", "cmudict", "kaldi/an4", "large_vocabulary"]),
    "recipes": ("", ["recipes"]),
    "shapes": ("", ["an4", "shapes"]),
    "alignment": ("mfa", ["an4", "hillenbrand", "alignment"]),
    "transcripts": ("", ["an4", "alignment"]),
    "confidences": ("sclite", ["an4", "aurora2", "confidences"]),
    "corpora": ("", ["an4", "corpora"]),
    "front_ends": ("", ["front_ends"]),
    "report": ("", ["report"]),
    "queries": ("", ["spoken_query", "cmudict"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    for name, meaning in INPUTS.items():
        parser.add_argument(flag_of(name), type=Path, help=meaning)
    given, failed = vars(parser.parse_args()), []
    for name in given["only"]:
        program, arguments = BENCHMARKS[name]
        lacking = [flag_of(a) for a in arguments if a in INPUTS and not given[a]]
        if program and not shutil.which(program):
            lacking.append(f"{program} on PATH")
        for needed in (a for a in arguments if a.startswith("kaldi/") and "kaldi:" not in name):
            if not (given["work_dir"] / needed).is_dir():
                lacking.append(f"the benchmark {needed.replace('/', ':')}")
        print(f"\n{name}: skipped, as it needs {', '.join(lacking)}" if lacking else f"\n{name}")
        sys.stdout.flush()
        paths = [given[a] if a in INPUTS else given["work_dir"] / a for a in arguments]
        if name == "recipes":  # which takes any of its corpora
            paths += [f"{flag_of(one)}={given[one]}" for one in OPTIONAL if given[one]]
        module = f"benchmarks.{name.partition(':')[0]}"
        if not lacking and subprocess.call([sys.executable, "-m", module, *paths]):
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


main()
