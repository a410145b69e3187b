"""List the files that steps read, whose changes make a step run again."""

from pathlib import Path

from icefall_ext.data.data_dir import description_files
from icefall_ext.features.index import feature_files
from icefall_ext.lang.options import lang_files
from icefall_ext.models.options import model_files
from icefall_ext.pipeline.errors import UserError


def dataset_files(data: Path) -> list[Path]:
    return [*description_files(data), *feature_files(data)]


def training_inputs(data: Path, lang: Path) -> list[Path]:
    return [*dataset_files(data), *lang_files(lang)]


def alignment_files(ali: Path) -> list[Path]:
    return [*model_files(ali), ali / "ali.npz"]


def require_apart(dest: Path, *sources: Path | None) -> None:
    """Refuse an output directory that is also one of the step's inputs."""
    if dest.resolve() in [source.resolve() for source in sources if source]:
        raise UserError(f"{dest} is both read and written. Name another directory for the output.")
