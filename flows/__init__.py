"""The Prefect flows, one a file."""

from tasks.environment import prepare_environment

prepare_environment()
