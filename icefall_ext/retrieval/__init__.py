"""Indexes of terms, and their ranking for a spoken query."""
