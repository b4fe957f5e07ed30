"""Candidates, the workers that fit them, and the search."""
