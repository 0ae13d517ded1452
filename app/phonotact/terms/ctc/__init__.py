"""Finding terms in a CTC model's posteriors, with or without a decoder's words."""
