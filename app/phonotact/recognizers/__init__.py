"""Acoustic models that turn audio into decoded channels. Only this package knows which they are."""
