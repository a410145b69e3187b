"""Stages 0 and 1 for a user's own corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from icefall_ext.audio.options import Channel
from icefall_ext.commands.inventory import announce, location
from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step

if TYPE_CHECKING:
    from icefall_ext.lang.defaults import Language


@dataclass(frozen=True)
class Reading:
    table: Annotated[str, "the corpus's table, if it is not the only one in its folder"] = ""
    lexicon: Annotated[str, "if it is not lexicon.txt in the corpus"] = ""
    units: Annotated[Literal["auto", "words", "letters"], "auto, words or letters"] = "auto"
    grammar: Annotated[str, "auto, closed, loop, bigram, trigram or an ARPA file"] = "auto"
    channel: Channel = ""
    rate: Annotated[int, "in Hz, if the audio is to be converted", Limits(0, 384_000)] = 0


def _corpus_step(name: str, corpus: str, data: Path, reading: Reading) -> Step:
    if not corpus:
        raise UserError("this recipe has no corpus of its own. Give --corpus DIR.")
    return Step(name, data, options={"corpus": location(Path(corpus)), "reading": reading})


def _read(
    corpus: str, reading: Reading, step: Step, problems: list[str]
) -> tuple[dict[str, list[Utterance]], "Language"]:
    from icefall_ext.data.loading import all_files_read, probe_all
    from icefall_ext.data.user_corpus import read_own_corpus
    from icefall_ext.lang.defaults import choose_language

    root = Path(corpus).resolve()
    parts, files = read_own_corpus(
        root, Path(reading.table).resolve() if reading.table else None, problems
    )
    utterances = [utterance for part in parts.values() for utterance in part]
    lexicon = Path(reading.lexicon or root / "lexicon.txt").resolve()
    step.watch(
        [*map(str, [*files, lexicon, Path(reading.grammar).resolve()]), *all_files_read(utterances)]
    )
    probe_all(utterances)
    given = lexicon if reading.lexicon or lexicon.exists() else None
    return parts, choose_language(utterances, given, reading.units, reading.grammar, problems)


def check_corpus(
    corpus: str, data: Path, *, reading: Reading = Reading(), executor: Executor = Executor()
) -> None:
    """Read all of a corpus, and report every problem in it. Doubts go to <data>/validation.txt."""
    step = _corpus_step("inventory", corpus, data, reading)
    if step.is_due():
        from icefall_ext.data.validation import check_audio, check_transcripts

        with step.running() as out:
            problems: list[str] = []
            parts, language = _read(corpus, reading, step, problems)
            utterances = [utterance for part in parts.values() for utterance in part]
            audio = check_audio(utterances, reading.channel, reading.rate, executor)
            text = check_transcripts(utterances)
            problems += audio[0] + text[0] + ["there are no utterances"] * (not utterances)
            if len(parts) == 1 and "all" not in parts:
                problems.append(
                    f"every utterance is in '{next(iter(parts))}'; both train and test are needed"
                )
            doubts = audio[1] + text[1]
            console.log("\n".join(problems + doubts))
            refuse(
                problems,
                f"{corpus} has {len(problems)} problems, all listed in {data}/log/inventory.log:",
            )
            summary = [
                f"{name}: {len(part)} utterances of {len({u.speaker for u in part})} speakers, "
                f"{sum(u.seconds for u in part) / 60:.1f} minutes"
                for name, part in parts.items()
            ]
            write_lines(out / "validation.txt", [*summary, *language.notes, *doubts])
            CorpusFacts(Path(corpus).resolve().name + " (own)", notes=language.notes).write(out)
            console.say("\n".join(f"  {line}" for line in summary))
            if doubts:
                console.warn(
                    f"see {data}/validation.txt for {len(doubts)} doubts:{listing(doubts, 5)}"
                )
    announce(data)


def prepare_corpus(corpus: str, data: Path, *, reading: Reading = Reading()) -> None:
    """Write <data>/all, or train and test, and in <data>/local a dictionary and grammar.conf."""
    step = _corpus_step("manifests", corpus, data, reading)
    if step.is_due():
        from icefall_ext.data.loading import probe_all

        with step.running() as out:
            problems: list[str] = []
            parts, language = _read(corpus, reading, step, problems)
            problems += probe_all([utterance for part in parts.values() for utterance in part])
            refuse(problems, f"{corpus} has problems:")
            for name, part in parts.items():
                write_data_dir(out / name, sorted(part, key=lambda u: u.id))
            language.write(out / "local", data / "local")
