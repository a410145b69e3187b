"""Acoustic models, their training, and recognition with them."""
