"""A decode directory: hypotheses, and the scores written beside them."""

from collections.abc import Sequence
from pathlib import Path

from icefall_ext.corpora.kaldi_dir import read_table
from icefall_ext.corpora.utterance import Utterance
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import composed, read_json, write_lines
from icefall_ext.scoring.counts import FEWEST_SPEAKERS, Counts, pooled_error_rate
from icefall_ext.scoring.edits import Edits
from icefall_ext.scoring.listings import Listings, wer_line


def edits_of(
    utterances: Sequence[Utterance],
    hypotheses: Sequence[Sequence[str]],
    silent_words: Sequence[str],
    costs: str = "htk",
) -> Edits:
    silent = set(silent_words)
    said, heard = (
        [
            words if silent.isdisjoint(words) else [w for w in words if w not in silent]
            for words in side
        ]
        for side in ([utterance.words for utterance in utterances], hypotheses)
    )
    return Edits.between(said, heard, costs)


def _read_hypotheses(path: Path, utterances: Sequence[Utterance]) -> list[list[str]]:
    """A missing one is empty: its words count as deleted."""
    problems: list[str] = []
    table = read_table(path, problems)
    strangers = sorted(table.keys() - {utterance.id for utterance in utterances})
    refuse(problems + strangers, f"{path} has repeated utterances, or some that the data lacks:")
    if missing := len(utterances) - len(table):
        console.warn(f"{path} lacks {missing} utterances, whose words count as deleted.")
    return [composed(table.get(utterance.id, "")).split() for utterance in utterances]


def score_decode_dir(
    utterances: Sequence[Utterance], name: str, decode: Path, costs: str, seed: int, out: Path
) -> None:
    """``name`` is the test set's, for utterances without a condition ``test``."""
    if not (decode / "hyp.txt").is_file():
        raise UserError(f"{decode} has no hyp.txt. Run steps/decode.sh.")
    facts = read_json(decode / "decode.json") if (decode / "decode.json").exists() else {}
    silent = facts.get("silent_words", [])
    ids, speakers = [u.id for u in utterances], [u.speaker for u in utterances]
    edits = edits_of(utterances, _read_hypotheses(decode / "hyp.txt", utterances), silent, costs)
    listings = Listings(ids, speakers, edits)
    if not listings.counts[:, 0].any():
        raise UserError("the transcripts have no words to score.")
    by_speaker = len(set(speakers)) >= FEWEST_SPEAKERS
    counts = Counts.gather(
        [(u.conditions.get("test", name), u.conditions.get("snr", "clean")) for u in utterances],
        "speaker" if by_speaker else "utterance",
        speakers if by_speaker else ids,
        listings.counts,
    )
    counts.write(out)
    low, high = counts.interval(pooled_error_rate, seed)
    interval = f"95% interval {low:.2f} to {high:.2f}, resampling {counts.unit}s"
    write_lines(out / f"wer_{facts.get('weights', 'given')}", [*listings.wer(), interval])
    write_lines(out / "per_utt", listings.per_utt())
    write_lines(out / "per_spk", listings.per_spk())
    write_lines(out / "ops", listings.ops())
    write_lines(out / f"recogs-{name}.txt", listings.recogs())
    write_lines(out / f"errs-{name}.txt", listings.errs())
    console.log(f"{wer_line(listings.counts)}, {interval}")
    for path in sorted(decode.glob("oracle/hyp_*.txt")):
        swept = edits_of(utterances, _read_hypotheses(path, utterances), silent, costs)
        (out / "oracle").mkdir(exist_ok=True)
        write_lines(out / "oracle" / f"wer_{path.name[4:-4]}", [wer_line(swept.counts)])
