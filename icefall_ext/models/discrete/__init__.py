"""Hidden Markov models with discrete densities."""
