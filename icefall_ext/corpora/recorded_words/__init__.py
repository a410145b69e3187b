"""Any recorded words, for speech reception thresholds without listeners."""
