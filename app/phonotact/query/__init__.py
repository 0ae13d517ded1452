"""Questions about whole recordings: their syntax, and their probability given the terms' hits."""
