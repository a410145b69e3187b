"""This package measures levels, filters, generates noise and mixes, all on arrays of samples."""
