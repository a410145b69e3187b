"""Identify a pretrained encoder by its files. This module loads without numpy."""

from importlib.util import find_spec
from pathlib import Path

from icefall_ext.pipeline.fingerprints import content_digest, joint_digest

_CONFIGS = ("config.json", "preprocessor_config.json", "processor_config.json")


def weights_digest(model: str, revision: str) -> str:
    """Return a digest of the weights and configuration, or '' if they are not on this machine."""
    folder = Path(model) if Path(model).is_dir() else _downloaded(model, revision)
    if folder is None:
        return ""
    files = [*sorted(folder.glob("*.safetensors")), *(folder / name for name in _CONFIGS)]
    # The hub's cache links to blobs that are named by their content.
    targets = (file.resolve() for file in files if file.is_file())
    marks = (t.name if t.parent.name == "blobs" else content_digest(t) for t in targets)
    return joint_digest(marks)[:16]


def _downloaded(model: str, revision: str) -> Path | None:
    if find_spec("huggingface_hub") is None:
        return None
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(model, "config.json", revision=revision)
    except ValueError:  # The name is not one of the hub's, which loading will report.
        return None
    return Path(config).parent if isinstance(config, str) else None
