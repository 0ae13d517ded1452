"""Recognizers for callers who have only audio. This package needs the extra `phonotact[audio]`."""
