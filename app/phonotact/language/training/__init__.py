"""Fitting a language-ID model. Only training imports this package, and so scikit-learn."""
