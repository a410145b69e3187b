"""The commands of the Lombard recipe."""

BY_MODULE: dict[str, dict[str, str]] = {}
