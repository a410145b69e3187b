"""Confusable words in normal and in Lombard speech."""
