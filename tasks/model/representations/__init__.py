"""Further columns for a model, learned on a fold's training rows: from codes, text, dates and coordinates."""
