"""Stored manifests name these programs in their commands. The user's are in ``commands``."""
