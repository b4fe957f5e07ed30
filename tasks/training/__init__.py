"""Candidates, the fold fitter, budgets, the search and the refit."""
