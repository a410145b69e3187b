"""Neural acoustic models, in torch."""
