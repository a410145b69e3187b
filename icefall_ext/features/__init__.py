"""This package holds the fixed front ends, the feature transforms and the feature store."""
