"""Levels, filters, noises and mixing: arrays in, arrays out."""
