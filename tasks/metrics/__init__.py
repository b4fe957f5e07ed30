"""Metrics, out-of-fold scores, the bootstrap and blending."""
