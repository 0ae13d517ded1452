"""Recognizers' and NIST's files. A reader makes `Lattice`s, and nothing below knows the format."""
