"""What the table of trials says about listeners and machines. Each analysis yields tables."""
