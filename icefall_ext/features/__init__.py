"""Fixed front ends, feature transforms and the feature store."""
