"""The backends for lattices, transcripts and CTC posteriors. `models.folder` chooses one."""
