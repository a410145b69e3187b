"""Time a spoken query, from its samples to 25 ranked terms, in indexes of two sizes.

usage: python -m benchmarks.queries RECIPE_WORK_DIR CMUDICT
RECIPE_WORK_DIR is that of egs/spoken_query/run.sh, with the system tri2.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import ours
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.lang.pronunciations import read_pronunciations
from icefall_ext.pipeline.files import write_lines
from icefall_ext.report.text import aligned
from icefall_ext.retrieval.api import Retriever
from icefall_ext.retrieval.options import METHODS

SIZES, QUERIES = (10_500, 105_000), 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("cmudict", type=Path)
    given, rng = parser.parse_args(), random.Random(0)
    terms = (given.work_dir / "data/local/terms.txt").read_text().split()
    others = sorted(filter(str.isalpha, read_pronunciations(given.cmudict).keys() - set(terms)))
    terms += rng.sample(others, max(SIZES) - len(terms))
    tested = read_data_dir(given.work_dir / "data/s1/test_s1")
    utterances = rng.sample(tested, min(QUERIES, len(tested)))
    signals = [load_samples(utterance) / FULL_SCALE for utterance in utterances]
    rows = [["terms", "method", "loading s", "median ms", "slowest ms"]]
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            write_lines(listed := Path(folder, "terms.txt"), terms[:size])
            ours("utils/make_index.sh", "--strip-stress", "true", listed, given.cmudict, folder)
            for method in METHODS:
                start = time.process_time()
                retriever = Retriever(given.work_dir / "exp/tri2_s1", folder, method)
                retriever.query(signals[0], retriever.sample_rate)
                marks = [time.process_time()]
                for signal in signals:
                    retriever.query(signal, retriever.sample_rate)
                    marks.append(time.process_time())
                taken = 1000 * np.diff(marks)
                figures = marks[0] - start, np.median(taken), taken.max()
                rows.append([str(size), method, *(f"{figure:.1f}" for figure in figures)])
    print("\n".join(aligned(rows, 2)))


if __name__ == "__main__":
    main()
