"""This package holds lexicons, topologies, context trees, grammars, and the graphs made of them."""
