"""Concept learners."""
