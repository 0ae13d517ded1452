"""PocketSphinx with its US English models."""
