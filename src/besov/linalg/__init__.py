"""Linear algebra that knows nothing of fields."""
