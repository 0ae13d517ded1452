"""What callers may ask, with its checks. HTTP and the Python API take the same fields."""
