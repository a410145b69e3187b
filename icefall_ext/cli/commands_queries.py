"""The commands of phone recognition and spoken queries."""

BY_MODULE: dict[str, dict[str, str]] = {}
