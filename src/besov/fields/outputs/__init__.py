"""Fields with several outputs, as scalar problems."""
