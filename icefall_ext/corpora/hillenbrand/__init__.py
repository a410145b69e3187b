"""Hillenbrand's vowels."""
