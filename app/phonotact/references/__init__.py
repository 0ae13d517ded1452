"""Labelled speech that users add: storing it, each replica's cache of it, and reports on it."""
