"""The stated limits on input. `docs/api.md` lists them."""

BODY_BYTES = 384 * 2**20
"""A request, or one file, after inflation. Three hours of word lattice take up to 285 MB."""

TRANSCRIPT_BYTES = 64 * 2**20
"""One file that is not SLF or a Kaldi lattice. This is over 100 hours of CTM."""

ARCS = 8_000_000
"""Arcs in one lattice. Three hours of word lattice have about 3.6 million."""

NGRAMS = 20_000_000
"""Trigram occurrences in one phone lattice."""

RECORDING_S = 12 * 3600.0
"""The latest time in a recording, and the total length of the recordings in one request."""

FRAMES_S = 4 * 3600.0
"""The most speech whose frames one response lists."""

AUDIO_S = 4 * 3600.0
"""One audio file, its channels added up."""

JSON_VALUES = 1_000_000
JSON_NUMBERS = 16_000_000
"""In a JSON body: its strings, keys, lists and objects; and its other values."""

TRANSCRIPT_OBJECTS = 2_000_000
"""The lists and objects in a JSON transcript, which has about one a word."""

PARTIAL_MATCHES = 20_000_000
"""Partial matches of one phrase in one lattice. Three hours have about 100,000 of `of the`."""

CHANNELS = 20_000
"""Those of all the recordings in one request."""

FEEDBACK_ENTRIES = 500_000
HITS = 500_000
TERMS = 10_000
TERM_CHARACTERS = 200
PHRASE_WORDS = 32
PREFIX_WORDS = 1000
"""The different words that one `refund*` may stand for."""

PRONUNCIATIONS = 8
PRONUNCIATION_PHONES = 100
QUERY_CHARACTERS = 4000
QUERY_TERMS = 64
QUERY_DEPTH = 16
QUERY_REPEATS = 6
"""Terms that occur more than once in a query. Each doubles the cost of its probability."""

PROMPT_CHARACTERS = 100_000

RULES = 200
"""In one collection."""

BATCH_ITEMS = 10_000
PAGE_ITEMS = 10_000
NAME_CHARACTERS = 200
METADATA_KEYS = 64
METADATA_CHARACTERS = 500

LIVE_CHANNELS = 8
"""In one live call."""
LIVE_FRAME_BYTES = 16 * 2**20
LIVE_TEXT_CHARACTERS = 2**20
"""One frame of a live call, and one that is text."""

JOBS = 10_000
JOBS_BYTES = 16 * 2**30
"""The jobs that are queued or running, and their requests once compressed."""
JOB_STALL_S = 1800.0
"""A job that makes no progress for this long has hung. A step of progress takes seconds."""
