"""This package writes the tables, the figures and the page that end a run."""
