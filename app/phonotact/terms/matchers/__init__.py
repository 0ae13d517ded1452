"""Matching terms by sound, under the one interface of `matcher`.

`phones` matches in a lattice's phone costs, by the kernels of `phonetic`. `ctc` matches in CTC
posteriors, by those of `spotting`. `sound_alikes` matches among a transcript's words.
"""
