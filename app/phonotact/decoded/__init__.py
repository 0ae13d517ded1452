"""What recognizers give: lattices, embeddings and language spans, for one channel at a time."""
