"""Splits, and what is fitted to the training rows before any model."""
