"""Numerical routines that several families share."""
