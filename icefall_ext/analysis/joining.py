"""The joining of listeners' and machines' trials into one table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from icefall_ext.analysis.names import snr_order
from icefall_ext.analysis.options import STAND_IN_ALONE
from icefall_ext.audio.options import CLEAN
from icefall_ext.data.facts import STAND_IN
from icefall_ext.data.phone_labels import SILENCE
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import numbered_fields, parse_number
from icefall_ext.scoring.trials import LISTENER, MASKER, PROCESS, TRIAL_COLUMNS, Trial, token_of

_OF_THE_RESPONDER = {*TRIAL_COLUMNS, "role", "features", "train", "labels", "member", "count"}
_OF_THE_RESPONDER |= {"signal", "source", PROCESS}
_OF_THE_NOISE = {"snr", "noise", "test", "speech", "onset", MASKER}


def is_synthetic(trial: Trial) -> bool:
    return trial.get("corpus") == STAND_IN


def joined(trials: Sequence[Trial]) -> tuple[list[Trial], list[str]]:
    """Return the joined table, and notes for its reader.

    Listeners' trials get the conditions that they lack from machines' trials of the same token.
    Where there are such tokens, listeners' trials of all others are left out.
    """
    machines = _with_conditions([trial for trial in trials if trial["role"] != LISTENER], trials)
    listeners = [trial for trial in trials if trial["role"] == LISTENER]
    synthetic = set(map(is_synthetic, trials))
    if True in synthetic and (False in synthetic or (listeners and machines)):
        raise UserError(STAND_IN_ALONE)
    notes: list[str] = []
    if listeners and machines:
        listeners = _in_symbols_of(machines, listeners, notes)
        known = {trial.get("utterance", ""): trial for trial in machines}
        known = {token_of(trial): trial for trial in machines} | known
        known.pop("", None)
        pairs = [(t, known.get(t.get("utterance", ""), known.get(token_of(t)))) for t in listeners]
        conflicts = {
            f"{ours['utterance']}: {ours['presented']} against {theirs['presented']}"
            for ours, theirs in pairs
            if theirs and ours["presented"] != theirs["presented"]
        }
        fault = "listeners' and machines' tables disagree on what was presented."
        refuse(sorted(conflicts), f"{fault} Use the same symbols:")
        named = {token_of(ours) for ours, _ in pairs} - {""}
        others = {token_of(ours) for ours, theirs in pairs if not theirs} - {""}
        if others != named:
            listeners = [_completed(*pair) for pair in pairs if pair[1] or not token_of(pair[0])]
            if others:
                left_out = f"{len(others)} tokens that no machine was tested on"
                notes.append(f"Listeners' scores leave out {left_out}.")
        elif named:
            notes.append("No utterance that the listeners heard has the name of a machine's.")
    if len({t.get("noise") for t in machines + listeners if not t.get("snr")} - {None, ""}) > 1:
        notes.append(f"Trials without an SNR count as {CLEAN}, whatever noise they name.")
    snrs = {trial.get("snr") or CLEAN for trial in trials} - {CLEAN}
    if names := sorted(snr for snr in snrs if snr_order(snr)[1]):
        notes.append(f"These SNRs are no numbers, and lie on no curve: {', '.join(names[:10])}.")
    if not machines + listeners:
        raise UserError("the tables hold no trials: every count is 0.")
    return [{**t, "snr": t.get("snr") or CLEAN} for t in machines + listeners], notes


def _with_conditions(machines: list[Trial], trials: Sequence[Trial]) -> list[Trial]:
    """Complete the trials of a machine whose table has no SNRs, where others were in noise."""
    if all(trial.get("snr", "") in ("", CLEAN) for trial in trials):
        return machines
    stated = {trial["responder"] for trial in machines if trial.get("snr")}
    known: dict[str, dict[str, Trial]] = defaultdict(dict)
    for trial in trials:
        if trial.get("snr") and trial.get("utterance"):
            known[trial["utterance"]][trial["snr"]] = trial
    complete = []
    for trial in machines:
        if trial["responder"] in stated:
            complete.append(trial)
        elif len(same := list(known[trial.get("utterance", "")].values())) == 1:
            complete.append(_completed(trial, same[0]))
        else:
            raise UserError(
                f"the trials of {trial['responder']} have no SNR, and others were in noise. Add "
                f"the column snr, with '{CLEAN}' for quiet, or use the others' names of utterances."
            )
    return complete


def _in_symbols_of(machines: list[Trial], listeners: list[Trial], notes: list[str]) -> list[Trial]:
    """Spell listeners' symbols as the machines do, where a spreadsheet or a typist changed them."""
    columns = ("presented", "response")
    symbols = {trial[name] for trial in machines for name in columns}
    spellings = defaultdict(list)
    for symbol in symbols:
        spellings[_loosely(symbol)].append(symbol)
    others = {trial[name] for trial in listeners for name in columns} - symbols
    mended = {
        one: spellings[_loosely(one)][0] for one in others if len(spellings[_loosely(one)]) == 1
    }
    known = {"", *symbols, *mended, *(trial["presented"] for trial in listeners)}
    if outside := sorted(others - known):
        names = ", ".join(outside[:10])
        notes.append(f"These answers of listeners were never presented, and are errors: {names}.")
    return [t | {name: mended.get(t[name], t[name]) for name in columns} for t in listeners]


def _loosely(symbol: str) -> str:
    """Return a symbol in the one form that ``0`` shares with ``0.0``, and ``Yes`` with ``yes``.

    A symbol of one or two letters keeps its case, which tells phonemes apart.
    """
    if re.fullmatch(r"\d+([.,]0+)?", symbol):
        return re.sub(r"[.,]0+$", "", symbol).lstrip("0") or "0"
    return symbol.casefold() if len(symbol) > 2 else symbol


def _completed(ours: Trial, theirs: Trial | None) -> Trial:
    """Return a trial with the conditions that it lacks and another of the same token has."""
    if theirs is None:
        return ours
    same_noise = ours.get("utterance") == theirs["utterance"]
    same_noise &= ours.get("snr", "") in ("", theirs.get("snr"))
    foreign = _OF_THE_RESPONDER if same_noise else _OF_THE_RESPONDER | _OF_THE_NOISE
    if theirs.get("snr") == CLEAN:  # Listeners in quiet belong to every masker's series.
        foreign = foreign | {MASKER}
    return ours | {n: v for n, v in theirs.items() if n not in foreign and not ours.get(n)}


def add_durations(trials: Sequence[Trial], ctm: Path) -> None:
    """Give each trial the duration of its token's middle phone in a CTM file.

    The phone's name is ignored, as an aligner may have chosen the vowel of the other length.
    """
    phones = defaultdict(list)
    for where, fields in numbered_fields(ctm):
        if len(fields) < 5:
            raise UserError(f"{where}: expected utterance, channel, start, duration and phone.")
        if fields[4].lower() != SILENCE:
            phones[fields[0]].append((fields[4], parse_number(fields[3], where)))
    for trial in trials:
        found = phones.get(token_of(trial), [])
        if len(found) not in (1, 3):
            found = [phone for phone in found if phone[0] == trial["presented"]]
        if len(found) in (1, 3) and not trial.get("duration"):
            trial["duration"] = f"{found[len(found) // 2][1]:g}"
