"""Calls that are listened to while they go on."""
