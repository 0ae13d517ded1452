"""Run each kind of request once on the examples, so that no caller waits for what comes first.

That is compiling the kernels or loading them from their cache, and loading the recognizers.
"""

import logging
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from phonotact.audio.samples import RATE, RawFormat
from phonotact.bundled import EXAMPLES
from phonotact.errors import InputError, ModelError
from phonotact.formats import write
from phonotact.formats.json_size import measure_json
from phonotact.formats.options import ReadOptions
from phonotact.formats.read import Output, read
from phonotact.gate.analysis import GateOptions
from phonotact.ingest.audio import audio_channels
from phonotact.ingest.speech import SpeechInput
from phonotact.language.feedback import Expansion
from phonotact.language.identify import LidOptions
from phonotact.recognizers.registry import has_audio_extra
from phonotact.services.collections import Collections
from phonotact.services.container import Services
from phonotact.services.language import LanguageQuery
from phonotact.services.live.call import CallOptions, listen
from phonotact.services.queries import Query, answer_query
from phonotact.services.search import Search
from phonotact.services.terms import find_terms
from phonotact.store.database import Database
from phonotact.terms.options import SearchOptions, TermQuery

_log = logging.getLogger("phonotact")
_TERMS = [TermQuery("conference"), TermQuery("your password"), TermQuery("passwerd")]
_LIVE_S = 3


def warm_up(services: Services) -> None:
    measure_json(b"{}")
    _read_formats()
    _identify(services)
    _search(services)
    if has_audio_extra():
        try:
            _recognize(services)
        except ModelError as error:  # all else works, and each request with audio tries again
            _log.warning("Audio cannot be recognized yet: %s", error)


def _example(name: str) -> Output:
    return Output((EXAMPLES / name).read_bytes())


def _read_formats() -> None:
    text = "".join(write.kaldi(read(_example("spanish.phones.slf.gz")), 0.01, None))
    read(Output(text, ReadOptions(frame_shift=0.01, acoustic_scale=1.0)))


def _identify(services: Services) -> None:
    """A model for other phones than the examples' refuses them, and is given its own."""
    phone_sets = services.models.language.model.recognizers.phones
    made_up = {
        name: Output("".join(f"r 1 {k / 10} 0.1 {p}\n" for k, p in enumerate(known.phones * 9)))
        for name, known in phone_sets.items()
    }
    lattices = dict.fromkeys(phone_sets, _example("spanish.phones.slf.gz"))
    options = [LidOptions(expansion=expansion) for expansion in get_args(Expansion)]
    queries = [
        LanguageQuery(SpeechInput(phones=phones), each)
        for phones in filter(None, [made_up, lattices])
        for each in [*options, LidOptions(pipeline="published"), LidOptions(timeline=True)]
    ]
    list(services.language.identify_each(queries))


def _search(services: Services) -> None:
    """In a scratch database, since the real one may be read-only."""
    words, phones = _example("call.words.slf.gz"), _example("call.phones.slf.gz")
    inputs = [
        SpeechInput(words, phones),
        SpeechInput(words),
        SpeechInput(_example("call.words.ctm")),
    ]
    with TemporaryDirectory() as folder, closing(Database(Path(folder, "a.db"))) as database:
        database.migrate()
        collections = Collections(services.models, database)
        for number, speech in enumerate(inputs):
            with suppress(InputError):  # the model may be for other phones
                channels = services.terms_ingest().channels(speech)
                for gate in (GateOptions(), GateOptions("published")):
                    find_terms(services.models, channels, _TERMS, SearchOptions(), gate)
                collections.put("examples", str(number), channels, {})
        search = Search(services.models, database)
        search.page("examples", _TERMS, SearchOptions(), {}, 10)
        answer_query(search, "examples", Query("password NEAR pound", {}, SearchOptions()), 10)


def _recognize(services: Services) -> None:
    speech = SpeechInput(audio=_example("spanish.mp3"))
    with suppress(InputError):  # the model may not be for audio
        services.language.identify(LanguageQuery(speech, LidOptions(timeline=True)))
    channels = services.terms_ingest().channels(speech)
    find_terms(services.models, channels, [*_TERMS, TermQuery("conferensia")], SearchOptions())
    _listen(services)


def _listen(services: Services) -> None:
    """In stereo, with one channel the echo of the other."""
    (channel,), _ = audio_channels(_example("spanish.mp3"))
    stereo = channel.samples[: _LIVE_S * RATE].repeat(2).tobytes()
    options = CallOptions(
        raw=RawFormat(RATE, channels=2), queries=_TERMS, search=SearchOptions(), redact=["numbers"]
    )
    list(listen(services, options, [stereo]))
