"""Out-of-language detection: where a recognizer was forced to write down foreign speech.

It gives a `LanguageTrack`, and knows nothing of terms or hits.
"""
