"""The Prefect flows, one a file."""

from tasks.runtime.environment import prepare_environment

prepare_environment()
