"""Least-squares curve fitting with no start values and honest uncertainties."""
