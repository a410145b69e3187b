"""The commands of the recipe for misperceptions."""

from pathlib import Path
from typing import Annotated

from icefall_ext.corpora import stages
from icefall_ext.corpora.definition import built_in
from icefall_ext.corpora.misperceptions.corpus import ANSWERS, HELD_OUT
from icefall_ext.data.data_dir import description_files
from icefall_ext.data.tokens import Token
from icefall_ext.features.index import feature_files
from icefall_ext.lang.options import lang_files
from icefall_ext.models.options import HYPOTHESES, model_files
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.fingerprints import input_digest
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.retrieval.options import index_files
from icefall_ext.scoring.options import ALTERNATIVES, LABELS
from icefall_ext.search.options import BeamOptions, SearchOptions

MISPERCEPTIONS = built_in("misperceptions")


def check_misperceptions(corpus: Path, data: Path) -> None:
    """List the English Consistent Confusion Corpus's stimuli, and write <data>/answers.tsv."""
    stages.take_inventory(MISPERCEPTIONS, corpus, data)


def prepare_misperceptions(
    corpus: Path,
    lexicon: Path,
    data: Path,
    *,
    stimuli: Annotated[
        int, "Test this many stimuli, in equal shares by talker. 0 tests all.", Limits(0, 10**7)
    ] = 0,
    seed: Seed = 0,
) -> None:
    """Write <data>/all, all_said, all_heard, split, and in local the dictionary and words.txt.

    The training sets hold the clean words, and the stimuli labelled with the word that was said or
    with the listeners' commonest answer.
    """

    def write(tokens: list[Token], out: Path) -> None:
        from icefall_ext.corpora.misperceptions.task import write_task

        write_task(tokens, out, data / ANSWERS, lexicon, stimuli, seed)

    record = [input_digest(lexicon), stimuli, seed]
    stages.write_manifests(MISPERCEPTIONS, corpus, data, write, record, [data / ANSWERS])


def decode_misperceptions(
    index: Path,
    train: Path,
    lang: Path,
    data: Path,
    decode_dir: Path,
    *,
    beam: Annotated[float, "Search with this beam, as in Kaldi.", Limits(1, 1e9)] = 40.0,
    max_active: Annotated[int, "Keep at most this many states.", Limits(100, 2**29)] = 6000,
    seed: Seed = 0,
    executor: Executor = Executor(),
) -> None:
    """Score every word of <index> for the stimuli of <data>, with the model above <decode_dir>.

    The model is also trained again without one talker of <train>, whose stimuli it then scores.
    """
    model_dir = decode_dir.parent
    inputs = [*index_files(index), *model_files(model_dir), *lang_files(lang)]
    inputs += [p for own in (data, train) for p in (*description_files(own), *feature_files(own))]
    step = Step("hypotheses", decode_dir, inputs, [beam, max_active, seed])
    if step.is_due():
        from icefall_ext.corpora.misperceptions.decoding import write_scores
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.models.acoustic import AcousticModel
        from icefall_ext.models.directories import read_data_for
        from icefall_ext.retrieval.index import Index

        with step.running() as out:
            model, test = AcousticModel.read(model_dir), Dataset.read(data, executor)
            test.require_kind(model.features, model.stored_dim, model_dir)
            training = read_data_for(model, model_dir, train, lang, BeamOptions(), executor)
            search = SearchOptions(beam=beam, max_active=max_active)
            write_scores(model, Index.read(index), training, test, search, seed, out)
            Step("scores", decode_dir).discard()


def report_misperceptions(
    data: Path, index: Path, exp: Path, *decode_dirs: Path, seed: Seed = 0
) -> None:
    """Train on listeners' answers, and compare each system with them, from scored directories.

    This writes <exp>/misperceptions.tsv, first_answers.tsv and, for steps/report.sh, sections.
    """
    names = (HYPOTHESES, ALTERNATIVES, HELD_OUT, LABELS)
    inputs = [data / ANSWERS, *index_files(index), *(p / n for p in decode_dirs for n in names)]
    step = Step("sections", exp, inputs, seed)
    if step.is_due():
        from icefall_ext.corpora.misperceptions.answers import Answers
        from icefall_ext.corpora.misperceptions.evaluation import evaluate
        from icefall_ext.corpora.misperceptions.report import write_sections
        from icefall_ext.retrieval.index import Index

        with step.running() as out:
            answers = Answers.read(data / ANSWERS, Index.read(index))
            write_sections(answers, evaluate(answers, decode_dirs, seed), seed, out)
