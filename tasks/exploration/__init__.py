"""Clusters, outliers and rules in a table with no target."""
