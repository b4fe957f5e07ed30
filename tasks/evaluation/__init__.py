"""Metrics, calibration, uncertainty and the verdict."""
