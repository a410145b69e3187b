"""What ends a run: its tables, its figures and its page."""
