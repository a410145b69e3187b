"""This package holds hidden Markov models with discrete densities."""
