"""The commands of the thesis's noise-robust systems."""

BY_MODULE: dict[str, dict[str, str]] = {}
