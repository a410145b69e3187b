"""``exp/plan.tsv``: the plan of a run, for people to read."""

from pathlib import Path

from icefall_ext.experiment.own_decodes import note_planned
from icefall_ext.experiment.plan import Plan
from icefall_ext.pipeline.sheets import write_sheet

COLUMNS = ("system", "fold", "train", "lang", "from", "exp", "test", "decode")


def write_plan(plan: Plan) -> None:
    """Write a row for each test, and for each model that only serves to train others."""
    work_dir, tests = Path(plan.recipe.work_dir), plan.rows("planned")
    tested = {row["exp"] for row in tests}
    rows = [*(row for row in plan.rows("trained") if row["exp"] not in tested), *tests]
    cells = ([row.get(column, "") for column in COLUMNS] for row in rows)
    write_sheet(work_dir / "exp/plan.tsv", COLUMNS, cells)
    note_planned(work_dir, tests)
