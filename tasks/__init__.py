"""The stages of a run. In each folder, `task.py` holds the Prefect task and the rest is plain functions."""
