"""The optional parts of an installation."""

from importlib.util import find_spec

from icefall_ext.pipeline.errors import UserError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UserError(
            f"{purpose} needs {' and '.join(missing)}. "
            f"Install icefall-ext again with the extra [{extra}]."
        )
