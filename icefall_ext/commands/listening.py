"""The commands that prepare a listening test, serve it and collect its responses."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from icefall_ext.data.data_dir import CUTS, description_files
from icefall_ext.listening.journal import journals, open_journal
from icefall_ext.listening.layouts import closed_sets_file, read_alternatives
from icefall_ext.listening.options import (
    PLAN,
    RESPONSES,
    PlaybackOptions,
    Procedure,
    ScreenOptions,
)
from icefall_ext.listening.plan import PRACTICE, Plan
from icefall_ext.listening.provenance import read_marked
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import StaleError, UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step, invocation
from icefall_ext.scoring.trials import TRIALS


def prepare_listening_test(
    closed_sets: Path,
    *data_and_dest: Path,
    practice: Annotated[Path | None, "The data directory of a practice round."] = None,
    block_by: Annotated[tuple[str, ...], "Split the data into blocks by these conditions."] = (),
    procedure: Procedure = Procedure(),
    screen: ScreenOptions = ScreenOptions(),
    playback: PlaybackOptions = PlaybackOptions(),
    executor: Executor = Executor(),
) -> None:
    """Write a listening test: <closed_sets> <data>... <dest>. Each data directory is a block.

    <closed_sets> is a table such as data/local/closed_sets.tsv, or a lang directory.
    """
    *data, dest = data_and_dest
    if not data:
        raise UserError("give <closed_sets>, one or more data directories, and <dest>.")
    # These files are signs of a recipe's trials, which a test would overwrite, or of no <dest>.
    found = [name for name in (TRIALS, CUTS, "wav.scp") if (dest / name).exists()]
    if found and not (dest / PLAN).exists():
        raise UserError(
            f"{dest} has {found[0]} and is no listening test. Name a new directory last."
        )
    inputs = [path for one in filter(None, [practice, *data]) for path in description_files(one)]
    inputs += filter(None, [screen.labels, screen.instructions, playback.headphone_filter])
    options = [bool(practice), block_by, procedure, screen, playback]
    step = Step("listening_test", dest, [closed_sets_file(closed_sets), *inputs], options)
    if journals(dest):
        _keep_begun_test(step)
        return
    if not step.is_due():
        return
    from icefall_ext.data.loading import all_files_read
    from icefall_ext.listening.preparation import read_blocks, write_test

    sets, blocks = read_alternatives(closed_sets), read_blocks(data, block_by)
    practised = read_marked(practice) if practice else []
    with step.running() as out:
        step.watch(all_files_read([*practised, *(u for b in blocks for u in b.utterances)]))
        write_test(practised, blocks, sets, procedure, screen, playback, out, executor)
        for number, block in enumerate(blocks, 1):
            console.say(f"  block {number}: {block.name}, {len(block.utterances)} trials")


def _keep_begun_test(step: Step) -> None:
    """Accept a test that other code made, as before a recipe's --stage. Refuse other changes."""
    only_checks, invocation.only_checks = invocation.only_checks, True
    try:
        step.is_due()
        reason = "--force would make it again" if invocation.force and not only_checks else ""
    except StaleError as error:
        reason = str(error)
    finally:
        invocation.only_checks = only_checks
    if reason:
        raise UserError(
            f"listeners have begun the test in {step.directory}, so it stays as it is ({reason}). "
            f"Name another directory, or move {step.directory / RESPONSES} away."
        )
    console.say(f"  {step.name} in {step.directory}: kept, as listeners have begun")


def listen(
    test: Path,
    listener: str,
    *,
    port: Annotated[int, "The port on 127.0.0.1. 0 takes a free one.", Limits(0, 65535)] = 8765,
    practise_again: Annotated[bool, "Begin with a new practice round, as on a new day."] = False,
) -> None:
    """Serve a test to one listener until Ctrl-C. A listener resumes where they stopped."""
    from icefall_ext.listening.booth import Booth, require_audio
    from icefall_ext.listening.server import Server

    plan = Plan.read(test)
    require_audio(test, len(plan.stimuli))
    if practise_again and all(stimulus.block != PRACTICE for stimulus in plan.stimuli):
        raise UserError(f"--practise-again: {test} was prepared without --practice.")
    with Server(port) as server, open_journal(test, plan, listener) as journal:
        if practise_again:
            journal.record({"event": "practice"})
        session, server.booth = journal.session, Booth(test, journal)
        with suppress(KeyboardInterrupt):
            console.say(
                f"{listener} has done {len(session.answers)} of {len(session.order)} trials."
            )
            console.say(f"Open {server.url} in a browser. Ctrl-C stops the server.")
            server.serve_forever()
        server.booth.close()
    console.say(f"\nThe trials are in {test / TRIALS}.")


def collect_responses(test: Path) -> None:
    """Write <test>/trials.tsv from the stored responses, and print each listener's progress."""
    from icefall_ext.listening.collection import Tables, progress_rows
    from icefall_ext.report.text import aligned

    sessions = Tables(test, Plan.read(test)).rebuild()
    print("\n".join(aligned(progress_rows(sessions), left=3)))
    print(f"The trials are in {test / TRIALS}.")
