"""The workspace, MLflow and the model registry."""
