"""SQL. Functions take a connection: transactions begin and end in the services."""
