"""Transcripts: the JSON of recognizers and cloud services, subtitles, and tables of segments.

Each format's module maps its fields to `Segment`s and `Word`s, and does nothing else. `assemble`
joins pieces of words, checks and estimates times, and makes one lattice for each channel.
"""
