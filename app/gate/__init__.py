"""Out-of-language detection: where a recognizer was forced to write down foreign speech."""
