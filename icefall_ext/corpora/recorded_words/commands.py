"""The thresholds recipe's words, stimuli and report."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from icefall_ext.analysis.options import SEARCH, STAND_IN_ALONE, Listeners, listed_files
from icefall_ext.audio.options import Channel
from icefall_ext.corpora import stages
from icefall_ext.corpora.definition import built_in
from icefall_ext.data.data_dir import CUTS, read_data_dir, write_data_dir
from icefall_ext.data.facts import FACTS, CorpusFacts
from icefall_ext.data.repetitions import TRAIN, USE, RepetitionOptions, repetitions
from icefall_ext.data.task_files import Alternative, write_dictionary, write_parts
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import existing
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.pipeline.tables import write_rows
from icefall_ext.report.files import PAGE, RUN
from icefall_ext.scoring.trials import TRIALS

WORDS = built_in("recorded_words")
SETS_HELP = (
    "Choose among all words, in all pairs, in sets such as aba_ada, or in the sets of a table with "
    "the columns closed_set and word. The default is the listeners' sets, or else all."
)


def synthesise_words(corpus: Path, *, seed: Seed = 0) -> None:
    """Write a synthetic stand-in: one talker says aba, ada, aga, apa and ata."""
    stages.make_stand_in(WORDS, corpus, seed=seed)


def import_fastaci(checkout: Path, corpus: Path) -> None:
    """Write five OLLO tokens, and trials.tsv with the answers of 13 listeners to them in noise.

    <checkout> is a copy of github.com/LeoVarnet/fastACI, which is for non-commercial use.
    """
    from icefall_ext.corpora.recorded_words import fastaci

    audio, sessions = fastaci.files_of(checkout)
    step = Step("import", corpus, [*audio.values(), *sessions])
    if step.is_due():
        with step.running() as out:
            fastaci.write_corpus(audio, sessions, out)


def check_words(
    corpus: Path,
    data: Path,
    *,
    table: stages.Table = "",
    channel: Channel = "",
    rate: stages.Rate = 0,
    executor: Executor = Executor(),
) -> None:
    """List a folder of recorded words in <data>/all, or report everything that is wrong with it."""
    read = partial(WORDS.read, table=table, channel=channel, rate=rate, executor=executor)
    record = {"reading": [table, channel, rate]}
    stages.take_inventory(replace(WORDS, read=read), corpus, data, record, write=write_parts)


def prepare_words(
    data: Path,
    *,
    closed_sets: Annotated[str, SETS_HELP] = "",
    listeners: Listeners = "",
    states: Annotated[
        int, "Give each word this many states. 0 gives one per 45 ms, up to 16.", Limits(0, 200)
    ] = 0,
    options: RepetitionOptions = RepetitionOptions(),
) -> None:
    """Repeat the words of <data>/all in <data>/stimuli, and write <data>/local's dictionary.

    <data>/train lists the stimuli that get the noise for training.
    """
    heard = [] if closed_sets else listed_files(listeners)
    table = Path(closed_sets) if closed_sets.lower().endswith((".tsv", ".csv", ".txt")) else None
    inputs = [data / "all" / CUTS, *heard, *existing([table] if table else [])]
    step = Step("manifests", data, inputs, [table or closed_sets, states, options])
    if step.is_due():
        from icefall_ext.corpora.recorded_words.closed_sets import choose_closed_sets
        from icefall_ext.lang.defaults import choose_language

        with step.running() as out:
            recordings = read_data_dir(data / "all", need_text=True)
            sets = choose_closed_sets(recordings, table or closed_sets, heard)
            recordings = [r for r in recordings if any(r.text in own for own in sets.values())]
            problems: list[str] = []
            language = choose_language(recordings, None, "words", "closed", problems)
            refuse(problems, "the words cannot be modelled:")
            lexicon = [(entry.word, entry.phones) for entry in language.lexicon]
            hmms = [f"hmm {states or language.states} 0.75 <nonsilence>", "hmm 3 0.75 <silence>"]
            write_dictionary(out / "local/dict", lexicon, topology=hmms)
            rows = (Alternative(name, word, word) for name, own in sets.items() for word in own)
            write_rows(out / "local/closed_sets.tsv", Alternative._fields, rows)
            stimuli = list(repetitions(recordings, min(map(len, sets.values())), options))
            write_data_dir(out / "stimuli", stimuli)
            write_data_dir(out / "train", [s for s in stimuli if s.conditions[USE] == TRAIN])


def report_thresholds(data: Path, exp: Path, *searches: Path, listeners: Listeners = "") -> None:
    """Write <exp>/thresholds.tsv, benefit.tsv, trials.tsv, report.txt and report.html.

    <data> is the folder with corpus.json, and <searches> are steps/find_thresholds.sh's.
    """
    if not searches:
        raise UserError("give one or more folders that steps/find_thresholds.sh wrote.")
    facts, heard = CorpusFacts.read(data), listed_files(listeners)
    if heard and facts.synthetic:
        raise UserError(STAND_IN_ALONE)
    inputs = existing([search / name for search in searches for name in (SEARCH, TRIALS)])
    step = Step("report", exp, [data / FACTS, exp / RUN, *inputs, *heard], len(heard))
    if step.is_due():
        from icefall_ext.corpora.recorded_words.report import write_threshold_report

        with step.running() as out:
            write_threshold_report(replace(facts, title=WORDS.title), searches, heard, exp, out)
    print("\n" + (exp / "report.txt").read_text(encoding="utf-8"), end="")
    print(f"Figures and analyses: {(exp / PAGE).absolute()}")
