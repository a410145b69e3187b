"""This package analyses a table of listeners' and machines' trials. Each analysis gives tables."""
