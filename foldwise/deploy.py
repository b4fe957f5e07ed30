"""The entry point for Prefect deployments: `foldwise.deploy.run_pipeline`."""

from foldwise.packages import pin_packages

pin_packages()

from flows.schedule import run_pipeline  # noqa: E402

__all__ = ["run_pipeline"]
