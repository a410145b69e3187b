"""These functions run steps and read their outputs from Python. Strings serve as paths."""

from pathlib import Path
from typing import TYPE_CHECKING

from icefall_ext.commands.dispatch import run_command
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.options import as_text, flag_of

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from icefall_ext.models.acoustic import AcousticModel


def run_step(name: str, *arguments: object, **options: object) -> None:
    """Run a command or a script of steps/ or utils/, unless its output is up to date.

    ``run_step("train_mono", "data/train", "data/lang", "exp/mono", num_iters=20)`` is
    ``steps/train_mono.sh --num-iters 20 data/train data/lang exp/mono``.
    """
    import numpy  # noqa: F401 (Its BLAS must be loaded to be limited.)
    from threadpoolctl import threadpool_limits

    values = {key: tuple(v) if isinstance(v, list) else v for key, v in options.items()}
    flags = [
        f"{flag_of(key)}={as_text(value)}" for key, value in values.items() if value is not None
    ]
    # As on the command line, one BLAS thread for each job fixes the order of every sum.
    with threadpool_limits(1):
        run_command(Path(name).stem.replace("_", "-"), [*flags, *map(str, arguments)])


def load_model(model_dir: str | Path) -> "AcousticModel":
    """Return a model of any kind, with its ``topology`` and ``tree``, and for a GMM its ``gmm``."""
    from icefall_ext.models.acoustic import AcousticModel

    return AcousticModel.read(Path(model_dir))


def load_features(data: str | Path, model_dir: str | Path | None = None) -> "dict[str, np.ndarray]":
    """Return each utterance's features (frames, dimensions), as stored or as a model gets them.

    A model's are normalised, and have its deltas or projection, but no fMLLR.
    """
    from icefall_ext.features.dataset import Dataset, Frames
    from icefall_ext.features.transforms import FeaturePipeline

    dataset, pipeline = Dataset.read(Path(data), Executor()), FeaturePipeline()
    if model_dir:
        model = load_model(model_dir)
        dataset.require_kind(model.features, model.stored_dim, model_dir)
        pipeline = model.pipeline
    frames = Frames(dataset, pipeline)
    matrices = (matrix for shard in frames.shards for matrix in frames[shard])
    return {u.id: matrix for u, matrix in zip(dataset.utterances, matrices, strict=True)}


def load_results(exp: str | Path) -> "pd.DataFrame":
    """Return a run's results.tsv, given its work directory, its exp/ or the file."""
    import pandas as pd

    from icefall_ext.pipeline.sheets import of_text_cell

    places = [Path(exp), Path(exp, "results.tsv"), Path(exp, "exp/results.tsv")]
    if not (path := next(filter(Path.is_file, places), None)):
        raise UserError(f"{exp} has no results.tsv. Run the recipe to its last stage.")
    # A name such as NA or 007 stays what it is, and the SNRs include 'clean'.
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False).map(of_text_cell)
    for column in table.columns.intersection(["N", "S", "D", "I", "accuracy"]):
        table[column] = pd.to_numeric(table[column])
    return table


def load_ctm(path: str | Path) -> "pd.DataFrame":
    """Return a CTM file, or a decode directory's, with start, end, word and confidence columns."""
    import pandas as pd

    from icefall_ext.data.ctm import read_marks

    rows = []
    for mark in read_marks(Path(path, "ctm") if Path(path).is_dir() else Path(path)):
        confidence = [*mark.line.split(), "nan"][5]
        rows.append((mark.utterance, mark.start, round(mark.end, 6), mark.label, float(confidence)))
    return pd.DataFrame(rows, columns=["utterance", "start", "end", "word", "confidence"])
