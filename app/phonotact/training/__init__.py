"""Making and measuring models from labelled folders, and scoring NIST's result lists."""
