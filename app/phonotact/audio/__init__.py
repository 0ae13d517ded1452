"""Samples and voice activity. Decoding a file needs the extra `phonotact[audio]`."""
