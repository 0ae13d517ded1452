"""The search index of a collection: what is stored, and how it is searched."""
