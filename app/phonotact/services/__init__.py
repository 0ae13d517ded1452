"""Use cases, shared by HTTP, the command line and Python. Transactions begin and end here."""
