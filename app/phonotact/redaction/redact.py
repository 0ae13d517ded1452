"""Redacting whole recordings, and what is said about them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from phonotact.decoded.channel import DecodedChannel
from phonotact.lattice import Lattice
from phonotact.lattice.labels import REDACTED
from phonotact.models.folder import Models
from phonotact.redaction.erase import erase
from phonotact.redaction.findings import Finding, Redaction, find, merged, spans_on

_QUOTED = re.compile(r"""(?<!\w)(['"])(?:(?!\1)[^\\]|\\.)*\1""")


def redact(
    models: Models, channels: Iterable[DecodedChannel], redaction: Redaction
) -> Iterable[DecodedChannel]:
    """A recording's channels must follow each other, since each loses the others' echo."""

    def each() -> Iterator[DecodedChannel]:
        for _, group in groupby(channels, lambda channel: channel.origin.recording):
            recording = list(group)
            yield from erased(recording, find(models, recording, redaction))

    return each() if redaction else channels


def erased(channels: Sequence[DecodedChannel], findings: Sequence[Finding]) -> list[DecodedChannel]:
    """One recording's channels without the findings, and with a note on how much those are."""
    notes = explain_erased(findings)
    cleared = (erase(channel, spans_on(channel.origin.channel, findings)) for channel in channels)
    return [
        replace(
            channel,
            words=channel.words and _unquoting(channel.words),
            remarks=(*channel.remarks, *notes),
        )
        for channel in cleared
    ]


def explain_erased(findings: Iterable[Finding]) -> list[str]:
    places = merged(finding.around for finding in findings)
    total_s = sum(end_s - start_s for start_s, end_s in places)
    return [f"Places that were redacted: {len(places)}, of {total_s:.1f} s."] * bool(places)


def without_quotes(message: str) -> str:
    """A note or an error, without the pieces of the input that it quotes."""
    return _QUOTED.sub(REDACTED, message)


def _unquoting(words: Lattice) -> Lattice:
    notes = tuple(map(without_quotes, words.origin.notes))
    return replace(words, origin=replace(words.origin, notes=notes))
