"""Programs that stored manifests name in their commands. The user's commands are elsewhere."""
