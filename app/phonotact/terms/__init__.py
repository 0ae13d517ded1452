"""Spoken term detection: words, phrases and sounds."""
