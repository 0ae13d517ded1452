"""The options of a live call."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from phonotact import limits
from phonotact.audio.samples import Encoding, RawFormat
from phonotact.errors import InputError
from phonotact.requests.answers import sift_terms
from phonotact.requests.fields import Candidates, Name, Share, Tags, json_object
from phonotact.requests.redaction import Redacting
from phonotact.requests.term_lists import Terms
from phonotact.requests.terms import SearchFields
from phonotact.services.container import Services
from phonotact.services.live.call import CallOptions
from phonotact.services.live.keeping import Destination
from phonotact.terms.options import DECISION

TELEPHONE_RATE = 8000


class StreamRequest(SearchFields, Redacting):
    terms: Terms = Field(default_factory=list)
    min_score: Share = DECISION
    """A live hit is an alert, so by default only those that are a yes are sent."""
    skip_bad_terms: bool = False
    """List a term that cannot be sought in `ready`, and seek the others."""
    detector: Literal["fused"] = "fused"
    transcript: bool = True
    """Whether `words` are sent."""
    language: Name | None = None
    """The language that is expected. Hits count only in it."""
    candidates: Candidates = None
    """The languages that the audio may hold."""
    sample_rate: Annotated[int, Field(ge=TELEPHONE_RATE, le=192_000)] | None = None
    """In hertz. `pcm16` needs it, and the others have 8000 by default."""
    encoding: Encoding = "pcm16"
    channels: Annotated[int, Field(ge=1, le=limits.LIVE_CHANNELS)] = 1
    """They are interleaved."""
    collection: Annotated[Name, Field(pattern=r"^[^/\x00-\x1f\x7f]*$")] | None = None
    """Apply its settings and rules, and store the call there."""
    recording: Name | None = None
    """The id to store it under. If that is taken, it gets `ID-2`."""
    metadata: Annotated[Tags, BeforeValidator(json_object)] = {}
    keep_audio: bool = False

    def raw_format(self) -> RawFormat:
        if self.sample_rate is None and self.encoding == "pcm16":
            raise InputError("give it in hertz: the samples cannot tell their rate", "sample_rate")
        return RawFormat(self.sample_rate or TELEPHONE_RATE, self.encoding, self.channels)

    def call_options(self, services: Services) -> CallOptions:
        queries, skipped = sift_terms(services, self, skips=self.skip_bad_terms)
        return CallOptions(
            raw=self.raw_format(),
            queries=queries,
            skipped=skipped,
            search=self.options(),
            language=self.language,
            candidates=self.candidates,
            redact=self.redact_items(),
            transcript=self.transcript,
            destination=self._destination(),
        )

    def _destination(self) -> Destination | None:
        if self.collection is not None:
            return Destination(self.collection, self.recording, self.metadata, self.keep_audio)
        for name in ("recording", "metadata", "keep_audio"):
            if getattr(self, name):
                raise InputError("it is for a call that is stored, so give a `collection`", name)
        return None
