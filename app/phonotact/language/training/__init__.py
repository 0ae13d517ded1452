"""Fitting a language model. Only training imports this package, and with it scikit-learn."""
