"""Lexicons, topologies, context trees, grammars and the graphs built from them."""
