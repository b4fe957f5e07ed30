"""Reasons for each row: how much each of the user's columns moves its prediction."""
