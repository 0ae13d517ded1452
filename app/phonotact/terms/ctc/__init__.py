"""The CTC head, and what the CTC backend derives from its posteriors."""
