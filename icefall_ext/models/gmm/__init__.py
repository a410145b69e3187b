"""Hidden Markov models with Gaussian mixtures, from whole words to adapted triphones."""
