"""Metrics. Each sums counts and divides last."""
