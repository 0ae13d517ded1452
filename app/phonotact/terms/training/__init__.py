"""Fitting a terms model. Only training imports this package."""
