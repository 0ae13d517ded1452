"""Languages that a user has taught: their spelling, their decoder, and the scores of hits."""
