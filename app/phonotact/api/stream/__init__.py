"""Live calls over WebSocket: one session, and a thin adapter for each kind of client."""
