"""Spoken term detection: words, phrases and matches by sound.

A `backend` scores a channel's words before any term is known. `search` then finds each term among
those words (`phrases`, `chains`) and by sound (`matchers`), and `gating` weighs the hits.
"""
