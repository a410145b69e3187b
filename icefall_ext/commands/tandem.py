"""These steps select Gabor filters, draw them, and train a tandem network."""

from pathlib import Path
from typing import Annotated

from icefall_ext.commands.inputs import dataset_files
from icefall_ext.features.front_ends import LogMel
from icefall_ext.features.gabor_set import SHIPPED, read_filters, write_filters
from icefall_ext.features.index import FeatureKind
from icefall_ext.models.options import SelectionOptions, TandemOptions
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.extras import require_extra
from icefall_ext.pipeline.files import existing
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.step import Step
from icefall_ext.pipeline.tables import write_rows

FILTERS = "filters.tsv"


def select_gabor_filters(
    data: Path,
    dest: Path,
    *,
    labels: Annotated[Path | None, "Classify this CTM's phones, not isolated words."] = None,
    options: SelectionOptions = SelectionOptions(),
) -> None:
    """Choose Gabor filters with the feature-finding network, and write <dest>/filters.tsv.

    <data> has the features of the front end log-mel.
    """
    inputs = [*dataset_files(data), *existing([labels] if labels else [])]
    step = Step("filters", dest, inputs, options)
    if not step.is_due():
        return
    if FeatureKind.read(data).front_end != LogMel.name:
        raise UserError(f"{data} has other features. Run steps/make_feats.sh --front-end log-mel.")
    from icefall_ext.features.dataset import Dataset
    from icefall_ext.models.tandem.filter_selection import find_filters

    with step.running() as out:
        found = find_filters(Dataset.read(data, Executor(), need_text=not labels), labels, options)
        write_filters(out / FILTERS, found.filters, found.relevance)
        errors = ([number, f"{error:.6f}"] for number, error in enumerate(found.errors))
        write_rows(out / "errors.tsv", ["substitutions", "rms_error"], errors)
        console.say(f"  the RMS error fell from {found.errors[0]:.4f} to {found.errors[-1]:.4f}")


def draw_gabor_filters(
    dest: Path,
    *,
    filter_set: Annotated[Path | None, "Draw this table instead of the shipped filters."] = None,
    count: Annotated[int, "Draw this many filters at most.", Limits(1, 200)] = 80,
) -> None:
    """Draw Gabor filters in their table's order, as <dest>/filters.pdf and filters.png."""
    filters = read_filters(filter_set or SHIPPED)[:count]
    step = Step("picture", dest, options=filters)
    if step.is_due():
        from icefall_ext.report.gabor_figure import draw_filters

        with step.running() as out:
            draw_filters(filters, out)


def train_tandem(
    data: Path,
    labels: Path,
    dest: Path,
    *,
    options: TandemOptions = TandemOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train a network to tell the phones of the CTM <labels> from the features of <data>.

    Other training steps take the result as --tandem, for this corpus or any other.
    """
    inputs = [*dataset_files(data), *existing([labels])]
    step = Step("network", dest, inputs, options)
    if step.is_due():
        require_extra("neural", "training a tandem network", "torch")
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.models.tandem.directory import write_tandem
        from icefall_ext.models.tandem.training import train_network

        with step.running() as out:
            dataset = Dataset.read(data, executor)
            tandem, facts = train_network(dataset, labels, options)
            write_tandem(out, tandem, dataset.kind, facts)
            console.log(f"{facts['training_accuracy']:.1f}% of training frames are correct")
