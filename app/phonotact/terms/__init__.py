"""Spoken term detection: words, phrases and phonetic matches."""
