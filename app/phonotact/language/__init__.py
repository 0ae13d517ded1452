"""Language recognition with relevance feedback."""
