"""The one type that every recognizer's output becomes, and the algorithms on it."""

from phonotact.lattice.lattice import EMPTY, FINE_FRAMES_PER_S, Lattice, Origin, Turn

__all__ = ["EMPTY", "FINE_FRAMES_PER_S", "Lattice", "Origin", "Turn"]
