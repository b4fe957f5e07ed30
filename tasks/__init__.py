"""The work of a run, in layers: see docs/architecture.md. Nothing here imports Prefect."""
