"""Recognisers that were built elsewhere: a model of the Hugging Face hub, or a user's function."""
