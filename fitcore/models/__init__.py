"""The models that can be fitted. Each checks its input and returns a result."""
