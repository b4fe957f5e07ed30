"""Learners that answer from similar rows or similar items."""
