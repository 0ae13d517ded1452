"""Spoken term detection: words, phrases and phonetic matches.

`channel` scores a channel's words before any term is known. `search` then finds each term among
those words (`phrases`, `chains`) and by sound (`phonetic_search`), and `gating` weighs the hits.
"""
