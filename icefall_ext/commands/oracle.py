"""The step that compares two systems' errors."""

from pathlib import Path
from typing import Annotated

from icefall_ext.data.data_dir import description_files
from icefall_ext.listening.provenance import is_stand_in
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.options import Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.report.files import SYNTHETIC_WARNING, scored_data
from icefall_ext.scoring.options import LABELS, PER_UTT


def compare_errors(
    dest: Path,
    *decode_dirs: Path,
    snrs: Annotated[tuple[str, ...], "The last row pools these SNRs, or by default all."] = (),
    quiet: Annotated[bool, "Write the table without printing it."] = False,
    seed: Seed = 0,
) -> None:
    """Write <dest>/oracle.tsv with two systems' errors and those that they share.

    The scored <decode_dirs> come in pairs: the first system's, then the second's on the same data.
    """
    if not decode_dirs or len(decode_dirs) % 2:
        raise UserError("give the folder for the table, and then decode directories in pairs.")
    scores = [decode / name for decode in decode_dirs for name in (LABELS, PER_UTT)]
    refuse([str(path) for path in scores if not path.is_file()], "run steps/score.sh, to write:")
    data = [path for folder in scored_data(decode_dirs) for path in description_files(folder)]
    step = Step("oracle", dest, [*scores, *data], [snrs, seed])
    if step.is_due():
        from icefall_ext.analysis.oracle import oracle_table
        from icefall_ext.report.additions import Addition, write_additions
        from icefall_ext.report.text import as_text

        with step.running() as out:
            pairs = list(zip(decode_dirs[::2], decode_dirs[1::2], strict=True))
            table = oracle_table(pairs, snrs, seed)
            synthetic = any(map(is_stand_in, scored_data(decode_dirs)))
            table.marked(synthetic).write(out)
            warning = [SYNTHETIC_WARNING] if synthetic else []
            write_lines(out / "oracle.txt", [*as_text(table), *warning])
            write_additions(out, [Addition("Oracle", tables=[table], printed=True)])
    if not quiet:
        print((dest / "oracle.txt").read_text(encoding="utf-8"), end="")
