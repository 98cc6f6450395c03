"""What a fit gives back: the estimate that all kinds share, and the fitted curve."""
