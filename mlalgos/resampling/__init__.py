"""Resamplers. They take blanks, and categories as codes."""
