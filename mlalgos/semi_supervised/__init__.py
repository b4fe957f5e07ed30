"""Learners that also take rows with no label."""
