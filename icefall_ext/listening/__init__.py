"""This package resynthesises speech from features, and runs closed-set tests in a browser."""
