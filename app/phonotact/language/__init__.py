"""Language recognition with relevance feedback.

`inputs` cuts speech into windows, `counts` and `features` make a vector of each, and `discriminant`
or `published` scores it. `identify` then brings in the references, calibrates and decides, and
`timeline` says which language is spoken when.
"""
