"""Splits, and the encodings that are fitted inside each fold."""
