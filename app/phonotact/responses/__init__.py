"""Answers in other forms than JSON, for HTTP and the command line alike."""
