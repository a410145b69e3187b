"""Experiments with listeners: speech made from features, and the closed-set test in a browser."""
