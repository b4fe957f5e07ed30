"""Files, databases and frames in; a typed table out."""
