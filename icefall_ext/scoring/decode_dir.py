"""The scoring of a decode directory, whose scores are written beside its hypotheses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from icefall_ext.data.data_dir import groups_of
from icefall_ext.data.kaldi_dir import read_table
from icefall_ext.data.utterance import Utterance, file_name
from icefall_ext.lang.closed_sets import ClosedSets, stored_sets
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.models.options import DECODE_FACTS, HYPOTHESES
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing, refuse
from icefall_ext.pipeline.files import read_json, to_nfc, write_json, write_lines
from icefall_ext.scoring.counts import Counts, Key, pooled_error_rate
from icefall_ext.scoring.edits import Edits
from icefall_ext.scoring.listings import Listings, wer_line
from icefall_ext.scoring.normalisation import AlternativeMatcher, Normaliser
from icefall_ext.scoring.options import LABELS, PER_UTT, WORST, ScoreOptions
from icefall_ext.scoring.trials import (
    MASKER,
    PROCESS,
    TRIALS,
    closed_set_answers,
    trials_of,
    write_trial_table,
)


def edits_of(
    utterances: Sequence[Utterance],
    hypotheses: Sequence[Sequence[str]],
    silent_words: Sequence[str],
    costs: str = "htk",
) -> Edits:
    """Align each hypothesis with its utterance's transcript, leaving out the silent words."""

    silent = frozenset(silent_words)

    def spoken(words: Sequence[str]) -> Sequence[str]:
        return words if silent.isdisjoint(words) else [w for w in words if w not in silent]

    refs = [spoken(utterance.words) for utterance in utterances]
    return Edits.between(refs, [spoken(words) for words in hypotheses], costs)


def read_hypotheses(path: Path, utterances: Sequence[Utterance]) -> list[list[str]]:
    """Return each utterance's words. A missing hypothesis is empty, and so all deletions."""
    problems: list[str] = []
    table = read_table(path, problems)
    unknown = sorted(table.keys() - {utterance.id for utterance in utterances})
    refuse(problems + unknown, f"{path} has repeated utterances, or some that the data lacks:")
    if missing := len(utterances) - len(table):
        console.warn(f"{path} lacks {missing} utterances, whose words count as deleted.")
    return [to_nfc(table.get(utterance.id, "")).split() for utterance in utterances]


def _test_names(utterances: Sequence[Utterance], options: ScoreOptions) -> list[str]:
    if not options.by:
        return [utterance.conditions.get("test", options.test) for utterance in utterances]
    groups_of(utterances, options.by)  # refuses a missing condition
    return [
        "/".join(str(u.field(name)).replace("/", "_") for name in options.by) for u in utterances
    ]


def _worst(keys: Sequence[Key], edits: Edits, each: int = 8) -> dict[str, list[Any]]:
    """Return by SNR the utterances with most errors, each with its (ref, hyp) word pairs."""
    errors = edits.counts[:, 1:].sum(axis=1)
    words = [*edits.words, ""]  # The last one is for GAP.
    worst: dict[str, list[Any]] = {}
    for item in np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)].tolist():
        if len(found := worst.setdefault(keys[item].snr, [])) < each:
            pairs = [[words[ref], words[hyp]] for ref, hyp in edits.pairs[item].tolist()]
            found.append([keys[item].utterance, pairs])
    return worst


def _normalised(
    hypotheses: Sequence[Sequence[str]],
    utterances: Sequence[Utterance],
    closed_sets: ClosedSets,
    silent_words: Sequence[str],
) -> list[list[str]]:
    """Write free text as the references are written. Outside its closed set it is no answer."""
    pairs = list(zip(map(" ".join, hypotheses), utterances, strict=True))
    if not closed_sets:
        normalise = Normaliser({*silent_words, *(word for u in utterances for word in u.words)})
        return [normalise(text, utterance.words) for text, utterance in pairs]

    def spoken(text: str) -> str:
        return " ".join(word for word in text.split() if word not in silent_words)

    matchers = {name: AlternativeMatcher(map(spoken, own)) for name, own in closed_sets.items()}
    only = next(iter(matchers)) if len(matchers) == 1 else None
    found, strays = [], []
    for text, utterance in pairs:
        name = only or utterance.conditions.get("closed_set", "")
        found.append(matchers[name](spoken(text)).split() if name in matchers else [])
        if text and not found[-1]:
            strays.append(f"{utterance.id}: {text}")
    if strays:
        console.warn(
            f"{len(strays)} of {len(pairs)} answers are outside their closed set, "
            f"and count as no answer:{listing(strays, 3)}"
        )
    return found


def _facts(decode: Path, lang: Path | None) -> dict[str, Any]:
    """Return what the decoder noted. Hypotheses made elsewhere take that from the lang."""
    if (decode / DECODE_FACTS).exists():
        return dict(read_json(decode / DECODE_FACTS))
    if lang is None:
        return {}
    silent = Lang.read(lang).silent_words
    return {"is_text": True, "silent_words": silent, "closed_sets": stored_sets(lang)}


def score_decode_dir(
    utterances: Sequence[Utterance],
    decode: Path,
    data: str,
    options: ScoreOptions,
    out: Path,
    lang: Path | None = None,
) -> None:
    """Write the counts, labels and listings of a decode directory into ``out``.

    In a closed set each utterance is one trial, scored by its response. ``data`` is the relative
    path from the decode directory to the data directory.
    """
    if not (decode / HYPOTHESES).is_file():
        raise UserError(f"{decode} has no hyp.txt. Run steps/decode.sh.")
    facts = _facts(decode, lang if options.unit == "word" else None)
    silent, closed_sets = facts.get("silent_words", []), facts.get("closed_sets", {})
    if list(closed_sets) == ["all"] and (
        new := {" ".join(u.words) for u in utterances if u.words} - set(closed_sets["all"])
    ):
        console.warn(f"{len(new)} transcripts are not in the closed set, and count as errors.")
        closed_sets = {"all": {text: text for text in new} | closed_sets["all"]}
    features = options.features or facts.get("features", "external")
    labels = {"features": features, "train": options.train}
    series = {MASKER: options.noise, PROCESS: options.process}
    shared = labels | {column: name for column, name in series.items() if name}

    def edits_in(path: Path, trials_path: Path | None = None) -> Edits:
        hypotheses = read_hypotheses(path, utterances)
        if facts.get("is_text"):
            hypotheses = _normalised(hypotheses, utterances, closed_sets, silent)
        if not closed_sets:
            return edits_of(utterances, hypotheses, silent, options.costs)
        presented, responses = closed_set_answers(utterances, hypotheses, closed_sets, silent)
        if trials_path:
            trials = trials_of(options.system, shared, utterances, presented, responses)
            write_trial_table(trials_path, trials)
        return Edits.between([[p] for p in presented], [[r] if r else [] for r in responses])

    edits = edits_in(decode / HYPOTHESES, out / TRIALS)
    listings = Listings([u.id for u in utterances], [u.speaker for u in utterances], edits)
    if not listings.counts[:, 0].any():
        raise UserError("the transcripts have no words to score.")
    tests = zip(utterances, _test_names(utterances, options), strict=True)
    keys = [Key(test, u.snr, u.speaker, u.id) for u, test in tests]
    counts = Counts.gather(keys, listings.counts)
    counts.write(out)
    by_phone = any(
        words != response for own in closed_sets.values() for words, response in own.items()
    )
    unit = "phone" if by_phone else options.unit
    noises = {(*key[:2], u.field("noise") or "") for key, u in zip(keys, utterances, strict=True)}
    labels |= {"system": options.system, "noise": options.noise, "process": options.process}
    details = {"unit": unit, "by": options.by, "data": data, "noises": sorted(noises)}
    write_json(out / LABELS, labels | details)
    if not closed_sets:
        write_json(out / WORST, _worst(keys, edits))

    low, high = counts.interval(pooled_error_rate, options.seed)
    interval = f"95% interval {low:.2f} to {high:.2f}, resampling {counts.unit}s"
    write_lines(out / f"wer_{facts.get('weights', 'given')}", [*listings.wer(), interval])
    write_lines(out / PER_UTT, listings.per_utt())
    write_lines(out / "per_spk", listings.per_spk())
    write_lines(out / "ops", listings.ops())
    write_lines(out / f"recogs-{file_name(options.test)}.txt", listings.recogs())
    write_lines(out / f"errs-{file_name(options.test)}.txt", listings.errs())
    console.log(f"{wer_line(listings.counts)}, {interval}")
    for path in sorted(decode.glob("oracle/hyp_*.txt")):
        (out / "oracle").mkdir(exist_ok=True)
        write_lines(out / "oracle" / f"wer_{path.name[4:-4]}", [wer_line(edits_in(path).counts)])
