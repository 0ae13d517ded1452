"""What counts as the same word. Indexing and queries share it.

A word is stored as it was written, but for case and punctuation (`words`). A `Vocabulary` lists the
stored words under looser keys: without accents (`folding`), and without clitics (`clitics`). A term
becomes a graph of the ways to write it (`spellings`, with `digits`, `addresses` and `respellings`),
which `pattern` narrows to the stored words.
"""
