"""Large collections, made of copies of an hour of speech.

Each copy renames its own half of the rarer words, so the vocabulary grows too. A copy's scores are
the original's, so the time to make one is that of storing alone.
"""

import zlib
from datetime import date, timedelta
from functools import cached_property, partial
from itertools import chain, count

import numpy as np

from benchmarks.audio_terms import Bench
from benchmarks.clips import recordings
from benchmarks.faster_whisper_peer import as_file
from benchmarks.harness import dataset_reader
from phonotact.archive.entries import make_entry
from phonotact.archive.posting_layout import UNPAIRED, Postings, pair_postings, words_among
from phonotact.arrays import batched
from phonotact.audio.samples import RATE
from phonotact.compression import compress, decompress
from phonotact.errors import NotFoundError
from phonotact.formats.read import Output
from phonotact.ingest.speech import SpeechInput

CALLS_A_WEEK = 1000
_FIRST_DAY = date(2020, 1, 6)
_RARE = -9.0
_N_RENAMINGS = 97
_RECORDINGS_A_CALL = 10
_CALL_S = 300
_STEP = RATE // 5
_SHORTEST_TURN, _LONGEST_TURN = 20, 55
"""In steps."""


def two_channel_calls(clips):
    """An hour of the clips, end to end, in calls of five minutes, each of shape (n_samples, 2).

    Two sides take turns of 4 to 11 s, and each turn ends at its quietest moment.
    """
    samples = np.concatenate([samples for _, samples in clips])
    steps = samples[: len(samples) // _STEP * _STEP].reshape(-1, _STEP)
    loudness, sides = steps.std(axis=1, dtype=np.float32), np.zeros((*steps.shape, 2), steps.dtype)
    first = side = 0
    while first + _LONGEST_TURN < len(steps):
        stop = first + _SHORTEST_TURN
        stop += loudness[stop : first + _LONGEST_TURN].argmin()
        sides[first:stop, :, side] = steps[first:stop]
        first, side = stop, 1 - side
    return np.split(sides.reshape(-1, 2)[: 3600 * RATE], 3600 // _CALL_S)


def day_of(number):
    """That of the recording which was stored after `number` others."""
    return str(_FIRST_DAY + timedelta(7 * number // CALLS_A_WEEK))


class Originals:
    """An hour of speech in each form, as entries that are ready to store."""

    def __init__(self, data, scratch):
        self._data, self._bench = data, Bench(data, scratch, "whisper-base")
        self.models, self._channels = self._bench.services.models, {}

    def entries(self, channels):
        return [make_entry(self.models, id_, [channel], {}) for id_, channel in channels.items()]

    @cached_property
    def audio(self):
        """Calls of five minutes, made of `meetings/test` and `std/test`."""
        clips = chain(*(recordings(self._data / name / "test") for name in ("meetings", "std")))
        calls = ((f"call{k}", samples) for k, samples in enumerate(two_channel_calls(clips)))
        found = self._bench.channels("calls", calls)
        return [make_entry(self.models, id_, channels, {}) for id_, channels in found.items()]

    @cached_property
    def lattices(self):
        found = dataset_reader().terms_folder(self._data / "std/test")
        return self.entries({r.decoded.origin.recording: r.decoded for r in found})

    @cached_property
    def calls(self):
        """faster-whisper's transcripts, end to end in calls of five minutes."""
        transcripts, calls = list(self._bench.peers_on_std().values()), {}
        for number, parts in enumerate(batched(transcripts, _RECORDINGS_A_CALL)):
            words = []
            for part in parts:
                offset_s = words[-1]["end"] + 0.5 if words else 0.0
                words += [
                    word | {"start": word["start"] + offset_s, "end": word["end"] + offset_s}
                    for word in part["words"]
                ]
            calls[f"call{number}"] = {"language": "en", "words": words}
        return calls

    @cached_property
    def transcripts(self):
        ingest = self._bench.services.terms_ingest()
        return self.entries(
            {
                id_: ingest.channels(SpeechInput(words=Output(as_file(call).encode())))[0]
                for id_, call in self.calls.items()
            }
        )

    @cached_property
    def needles(self):
        """Other speech, from audio: `mixed/test`."""
        return self.entries(self._bench.recognized("mixed", recordings(self._data / "mixed/test")))

    @cached_property
    def _rare_words(self):
        dictionary = self.models.terms.model.dictionary
        words = [word for word, _ in dictionary.lexicon.items()]
        frequencies = zip(words, dictionary.log_frequencies(words), strict=True)
        return {word.encode() for word, frequency in frequencies if frequency < _RARE}

    def renamed(self, word, copy):
        suffix = b"%d" % (copy % _N_RENAMINGS)
        is_renamed = copy and word in self._rare_words and zlib.crc32(word + suffix) % 2
        return word + suffix if is_renamed else word

    def copied(self, entry, copy, number):
        renaming = (entry.name, entry.model, min(copy, 1 + (copy - 1) % _N_RENAMINGS))
        if renaming not in self._channels:
            self._channels[renaming] = [self._renamed_channel(c, copy) for c in entry.channels]
        return entry._replace(
            name=f"{entry.name}-{copy}",
            metadata={"day": day_of(number)},
            channels=self._channels[renaming],
        )

    def _renamed_channel(self, channel, copy):
        symbols = (self.renamed(line, copy) for line in decompress(channel.head).split(b"\n"))
        postings = channel.postings
        postings = postings._replace(keys=[self.renamed(key, copy) for key in postings.keys])
        if UNPAIRED not in postings.keys:  # the words' pairs come last, and are made anew
            words = _first(postings, len(words_among(postings.keys)))
            n_others = sum(key < UNPAIRED for key in postings.keys)
            postings = _first(postings, n_others).then(pair_postings(words))
        return channel._replace(postings=postings, head=compress(b"\n".join(symbols)))


def _first(postings, n):
    keys, rank, edges, hits = postings
    return Postings(keys[:n], rank[:n], edges[: n + 1], hits[: edges[n]])


def grow(services, originals, form, hours):
    """The name of a collection of this size, and whether all of it had to be stored.

    One from audio has the needles as its oldest recordings, and again as its newest.
    """
    name, entries = f"{form}-{hours}", getattr(originals, form)
    needles = originals.needles if form == "audio" else []
    store = partial(services.collections.store, name)
    try:
        n_stored = services.collections.describe(name).recordings
    except NotFoundError:
        n_stored = 0
    if n_stored >= hours * len(entries) + 2 * len(needles):
        return name, False

    if needles and not n_stored:
        store([entry._replace(name=f"old/{entry.name}") for entry in needles])
    first = max(n_stored - len(needles), 0) // len(entries)
    numbers = count(first * len(entries))
    for copies in batched(range(first, hours), max(120 // len(entries), 1)):
        store([originals.copied(e, copy, next(numbers)) for copy in copies for e in entries])
    if needles:
        store([entry._replace(name=f"new/{entry.name}") for entry in needles])
    return name, not n_stored
