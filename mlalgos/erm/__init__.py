"""Empirical risk minimisation: a linear model from any loss, penalty and solver."""
