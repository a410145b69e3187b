"""Confusable words in a normal and a Lombard style."""
