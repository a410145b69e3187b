"""Long utterances are searched in blocks, which must change no result."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile

from icefall_ext.search import trellis
from icefall_ext.search.interface import Scores, make_search
from icefall_ext.search.options import SearchOptions
from tests.support import ENVIRONMENT, ROOT, cli, write
from tests.test_search import PDFS, random_graphs
from tests.toy import LEXICON, RATE, whistle


def dense(posteriors, frames):
    table = np.zeros((frames, PDFS))
    np.add.at(table, posteriors.occupancy[:2], posteriors.occupancy.weight)
    return table


@pytest.mark.parametrize("most_tokens", [0, 7, 90])
@pytest.mark.parametrize("beam", [0, 0.4, 1e5])
def test_blocks_change_neither_paths_nor_posteriors(beam, most_tokens, monkeypatch):
    searched = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        graphs = random_graphs(rng, 2, emitting=8, arcs=40)
        matrices = [rng.normal(-20, 3, (frames, PDFS)) for frames in (60, 1, 39)]
        scores = Scores.of(graphs, rng.integers(2, size=3), matrices)
        search = make_search(graphs, SearchOptions(beam=beam))
        paths, sums = search.viterbi(scores), search.forward_backward(scores)
        with monkeypatch.context() as patch:
            patch.setattr(trellis, "MOST_TOKENS", most_tokens)
            block_paths, block_sums = search.viterbi(scores), search.forward_backward(scores)
        np.testing.assert_array_equal(block_paths.arcs.values, paths.arcs.values)
        np.testing.assert_array_equal(block_paths.totals, paths.totals)
        np.testing.assert_array_equal(block_sums.totals, sums.totals)
        np.testing.assert_array_equal(block_sums.arc_counts, sums.arc_counts)
        np.testing.assert_allclose(dense(block_sums, 100), dense(sums, 100), atol=1e-5)
        searched += np.isfinite(paths.totals).sum()
    assert searched > 30


def test_a_frame_keeps_its_likeliest_pdfs_and_its_whole_weight():
    pdfs = np.tile(np.arange(300, dtype=np.int32), 2)
    weights = (0.9**pdfs / 20).astype(np.float32)
    sums = np.zeros(300, np.float32)
    count = trellis._sum_by_pdf(pdfs, weights, sums)
    assert count == trellis.MOST_PDFS and not sums.any()
    assert pdfs[:100].tolist() == list(range(100))
    assert weights[0] == pytest.approx(0.1, 1e-3) and weights[:count].sum() == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "flags"),
    [
        ("train_mono.sh", "--num-iters 2 --max-iter-inc 1 --realign-iters 1"),
        ("train_ctc.sh", "--epochs 1 --device cpu"),
    ],
)
def test_training_on_the_longest_utterance_takes_under_a_gigabyte(toy, script, flags):
    rng = np.random.default_rng(0)
    words = rng.choice(list(LEXICON), 40).tolist()
    samples, _ = whistle(words, 1, rng)
    times = 600 * RATE // len(samples)
    soundfile.write("long.wav", np.resize(samples, 600 * RATE), RATE)
    write("data/wav.scp", "long long.wav\n")
    write("data/text", f"long {' '.join(words * times)}\n")
    cli("make-mfcc" if "mono" in script else "make-fbank", "data")
    # A process's own ru_maxrss would start from that of the process that started it.
    code = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    step = [ROOT / "steps" / script, *flags.split(), "data", toy / "lang", "exp"]
    printed = subprocess.check_output([sys.executable, "-c", code, *step], env=ENVIRONMENT)
    assert int(printed.split()[-1]) * 1024 < 1e9 and b"warning" not in printed
