"""The search for the best minimum when there are no start values."""
