"""The tables that end a run."""
