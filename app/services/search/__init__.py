"""Searching a collection, through its index."""
