"""Train a model for alignment on the very recordings that are to be aligned."""

import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from icefall_ext.alignment.anchors import Cut
from icefall_ext.alignment.api import LONGEST_WHOLE, Aligner, Job
from icefall_ext.alignment.options import ESPEAK
from icefall_ext.alignment.segments import segments_of
from icefall_ext.alignment.vocabulary import Lexicon, Token, read_words
from icefall_ext.data.task_files import write_dictionary
from icefall_ext.decoding.model_front_end import AudioFrontEnd, Piece, spans_between_pauses
from icefall_ext.features.front_ends import Mfcc
from icefall_ext.features.index import FeatureKind
from icefall_ext.lang.defaults import SILENCE, SILENCES
from icefall_ext.lang.dictionary import Entry
from icefall_ext.lang.lang_dir import Lang, write_lang
from icefall_ext.lang.options import STORED_LANG, LangOptions
from icefall_ext.models.acoustic import training_stage
from icefall_ext.models.alignment import align
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.stages import train_stage
from icefall_ext.models.options import DeltasOptions, MonoOptions
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_lines
from icefall_ext.search.options import SearchOptions

HIGHEST_RATE = 16000
MOST_SECONDS = 10 * 3600.0  # of training speech; more would not move the boundaries
# With less in short recordings, a first model learns from guessed cuts of the long ones.
ENOUGH_SECONDS, ROUNDS = 300.0, 3
GUESSED_SECONDS = 330.0  # from each end of a recording, beyond which such a guess drifts too far
# With frames centred on their shifts, a boundary between two frames has its true time.
FRONT_END = Mfcc(snip_edges=False, use_energy=False)
# With deltas from the flat start on, a phone would learn to take in the start of the next one.
MONOPHONES = MonoOptions(cmvn="none", delta_windows=())
TRIPHONES = DeltasOptions(num_iters=20, max_iter_inc=14, realign_iters=(10,), delta_windows=(1, 1))
SIZES = 2000, 10_000  # ceilings of leaves and Gaussians
NOISE, NOISE_WORD = "SPN", "<UNK>"
Example = tuple[Piece, list[Token]]


def train_for(
    jobs: Sequence[Job], lexicon: Path | None, espeak: str, executor: Executor, out: Path
) -> None:
    """Write a model and its lexicon. Long recordings are cut by a model of the short ones."""
    entries = read_words(lexicon)[0] if lexicon else []
    words = Lexicon(entries, espeak)
    texts = [words.tokens(job.text) for job in jobs]
    lang = _write_lang(entries, words, {word for text in texts for word, _ in text}, out)
    if espeak:
        write_lines(out / STORED_LANG / ESPEAK, [espeak])
    rate = min(HIGHEST_RATE, *(job.sound.rate for job in jobs))
    shift = FRONT_END.extractor(rate).frame_shift / rate
    kind = FeatureKind(FRONT_END.label, FRONT_END.settings, rate, shift, FRONT_END.htk_kind)
    front_end = AudioFrontEnd(kind, out, "", resample=True)
    short, long = [], []
    for job, text in zip(jobs, texts, strict=True):
        if job.sound.seconds <= LONGEST_WHOLE:
            short.append((Piece(job.sound, 0.0, job.sound.seconds, job.speaker), text))
        else:
            long.append((job, text))

    def train(examples: list[Example]) -> Aligner:
        _train(short + examples, lang, front_end, executor).write(out)
        return Aligner(out, resample=True)

    if not long or sum(piece.end for piece, _ in short) >= ENOUGH_SECONDS:
        aligner = train([])
    else:
        aligner = train([example for own in long for example in _guessed(*own)])
        for _ in range(ROUNDS):
            cut = (_cut(job, text, aligner.cuts(job.sound, text, executor)) for job, text in long)
            aligner = train([example for own in cut for example in own])
    if long:
        alignments = aligner.align_jobs([job for job, _ in long], executor)
        train(
            [
                (
                    Piece(job.sound, start, end, f"/{n}/{start}"),
                    [Token(w.normalised, w.word) for w in own],
                )
                for n, ((job, _), alignment) in enumerate(zip(long, alignments, strict=True))
                for start, end, own in segments_of(alignment)
            ]
        )


def _cut(job: Job, text: list[Token], cuts: list[Cut]) -> list[Example]:
    return [
        (Piece(job.sound, start, end, f"/{job.sound.name}/{start}"), text[first:last])
        for (start, first), (end, last) in pairwise(cuts)
    ]


def _guessed(job: Job, text: list[Token]) -> list[Example]:
    """Cut a recording's ends at pauses, and its text as if all letters took equally long."""
    times, seconds = [0.0, *(end for _, end in spans_between_pauses(job.sound))], job.sound.seconds
    letters = np.cumsum([0, *(len(word) + 2 for word, _ in text)])
    places = np.searchsorted(letters / max(letters[-1], 1), np.divide(times, seconds)).tolist()
    examples = _cut(job, text, list(map(Cut, times, places)))
    return [e for e in examples if min(e[0].start, seconds - e[0].end) < GUESSED_SECONDS]


def _write_lang(entries: list[Entry], words: Lexicon, used: set[str], out: Path) -> Lang:
    """Write the whole lexicon into the model's directory, with the words that it lacked."""
    if not used:
        raise UserError("the transcripts have no words, so there is nothing to train on.")
    known = {entry.word for entry in entries}
    entries = [
        *entries,
        *(e for own in words.pronounce(used - known).values() for e in own),
    ]
    if not any(entry.word in used for entry in entries):
        raise UserError("no word of the transcripts is in the lexicon. Give another --lexicon.")
    if NOISE_WORD not in known:
        entries.append(Entry(NOISE_WORD, 1.0, (NOISE,)))
    phones = {SILENCE, *(phone for entry in entries for phone in entry.phones)}
    with tempfile.TemporaryDirectory() as folder:
        write_dictionary(
            Path(folder, "dict"),
            [(entry.word, entry.phones) for entry in entries],
            [phone for phone in SILENCES if phone in phones],
            [SILENCE],
            probabilities=[entry.probability for entry in entries],
        )
        (out / STORED_LANG).mkdir()
        return write_lang(Path(folder, "dict"), NOISE_WORD, LangOptions(), out / STORED_LANG)


def _train(
    examples: Sequence[Example], lang: Lang, front_end: AudioFrontEnd, executor: Executor
) -> Model:
    if not any(words for _, words in examples):
        raise UserError(
            "no part of the recordings fits its transcript. Check them, or add five minutes of "
            f"recordings that last under {LONGEST_WHOLE:.0f} s each."
        )
    order = np.random.default_rng(0).permutation(len(examples))
    seconds = np.cumsum([examples[n][0].end - examples[n][0].start for n in order])
    examples = [examples[n] for n in np.sort(order[seconds <= MOST_SECONDS])]
    pieces = [piece for piece, _ in examples]
    features = front_end.piece_features(pieces, executor)
    dataset = front_end.held(features, [piece.speaker for piece in pieces], {}, executor)
    ids = lang.word_ids
    transcripts = [tuple(ids.get(w, ids[NOISE_WORD]) for w, _ in words) for _, words in examples]
    data = TrainingData(dataset, lang, transcripts, SearchOptions(), Path())
    model = train_stage(training_stage("mono", MONOPHONES), data, None).model
    stage = training_stage("deltas", TRIPHONES, SIZES)
    model = train_stage(stage, data, (model, align(data, model))).model
    console.log(f"reached {model.size}")
    return model
