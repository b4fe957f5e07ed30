"""Settings, data contracts, result records and errors."""
