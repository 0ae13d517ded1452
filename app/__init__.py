"""Phonotact: which language was spoken, and where were terms said?"""
