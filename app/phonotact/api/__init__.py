"""The HTTP door. A route parses, calls one service, and presents."""
