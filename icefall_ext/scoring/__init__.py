"""This package aligns hypotheses with references, counts errors and gives their intervals."""
