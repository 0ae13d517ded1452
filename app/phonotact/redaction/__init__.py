"""Finding what must not be kept, such as card numbers, and erasing it from output and audio."""
