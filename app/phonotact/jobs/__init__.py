"""Work in the background, on any machine that shares the database."""
