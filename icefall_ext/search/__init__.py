"""This package runs Viterbi and forward-backward over graphs and frame scores."""
