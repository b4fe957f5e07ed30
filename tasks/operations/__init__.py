"""A model in use: publishing, promotion and scoring."""
