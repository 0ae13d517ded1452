"""The one type that every recognizer's output becomes, and the algorithms on it."""

from app.lattice.lattice import EMPTY, FRAMES_PER_S, Lattice, Origin

__all__ = ["EMPTY", "FRAMES_PER_S", "Lattice", "Origin"]
