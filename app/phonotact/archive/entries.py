"""Score a recording and lay it out for storing. This needs no database, so workers can do it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from phonotact import work
from phonotact.archive import layout, posting_layout
from phonotact.archive.recordings import ChannelEntry, RecordingEntry, StoredChannel
from phonotact.archive.tags import Metadata as Metadata  # noqa: PLC0414
from phonotact.archive.tags import tagged_languages
from phonotact.decoded.channel import UNNAMED, DecodedChannel
from phonotact.decoded.spans import LanguageSpan, shares_of
from phonotact.errors import InputError, quoted
from phonotact.formats.packed import pack, unpack
from phonotact.language.corpus import Corpus, LatestCorpus
from phonotact.language.identify import LidOptions, identify
from phonotact.language.model import LanguageIdModel
from phonotact.lattice import Origin
from phonotact.models.folder import Models
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.taught.packing import whole_taught
from phonotact.text.languages import language_code


def make_entry(
    models: Models,
    name: str,
    channels: Sequence[DecodedChannel],
    metadata: Metadata,
    references: LatestCorpus | None = None,
) -> RecordingEntry:
    if len(names := {channel.origin.recording for channel in channels}) > 1:
        first, second = sorted(map(str, names))[:2]
        raise InputError(
            f"this holds {len(names)} recordings, such as {quoted(first)} and {quoted(second)}. If "
            "they are utterances of one, give `segments`. If not, store each by itself",
            field="words",
        )
    entries = [
        _channel_entry(
            models.language.model, references, models.backend_for(channel).score(channel)
        )
        for channel in work.paced(channels)
    ]
    taught_parts = " ".join(part.id for part in models.taught) or None
    entries = [entry._replace(taught_parts=taught_parts) for entry in entries]
    model_id = models.model_id(entries[0].backend, entries[0].part)
    return RecordingEntry(name, metadata, model=model_id, source=None, channels=entries)


def rescored_entry(
    models: Models,
    name: str,
    stored: Sequence[StoredChannel],
    references: LatestCorpus | None = None,
) -> RecordingEntry:
    """From the stored lattices. Those hold no spellings, so the stored transcripts stay."""
    entry = make_entry(
        models, name, [_decoded(models, channel) for channel in stored], {}, references
    )
    for k, (channel, old) in enumerate(zip(entry.channels, stored, strict=True)):
        channel.language_scores.update(
            old.language_scores if old.timeline and not old.phones else {}
        )
        blocks = [
            block._replace(transcript=old.transcripts.get(block.number, block.transcript))
            for block in channel.blocks
        ]
        entry.channels[k] = channel._replace(
            blocks=blocks, duration_s=old.duration_s, taught_parts=old.taught_parts
        )
    return entry


def _decoded(models: Models, stored: StoredChannel) -> DecodedChannel:
    words = layout.read_lattice(stored.head, stored.lattice)
    phones, embeddings = unpack(stored.phones) if stored.phones else ({}, {})
    timeline = layout.read_timeline(stored.timeline) if stored.timeline else None
    decoded = DecodedChannel(
        origin=replace(words.origin, channel=stored.name),
        words=words,
        phones=phones,
        embeddings=embeddings,
        timeline=None if timeline is None or timeline.is_stated else timeline,
        wordless=stored.wordless,
        taught=whole_taught(stored.taught),
    )
    return models.backend(stored.backend).unpacked(decoded, stored.sounds)


def _channel_entry(
    language_model: LanguageIdModel, references: LatestCorpus | None, scored: ScoredChannel
) -> ChannelEntry:
    decoded, recognizer = scored.decoded, scored.written.origin.recognizer
    phones = {name: replace(lattice, acoustic=None) for name, lattice in decoded.phones.items()}
    shares, scores = _identified(language_model, references, decoded)
    shares = scored.language_shares(shares) or _stated_shares(scored.written.origin)
    embeddings, timeline = decoded.embeddings, scored.timeline
    if decoded.timeline:  # it is kept in place of the embeddings, which are far larger
        shares, embeddings = shares_of(decoded.timeline.spans()), {}
    tagged, stated = tagged_languages(shares), scored.written.origin.language
    if stated and language_code(stated) in tagged:
        tagged.append(stated)  # so that `en-US` passes that filter as well as `en`
    postings, posting_keys = posting_layout.postings_of(scored)
    return ChannelEntry(
        name=decoded.origin.channel,
        duration_s=decoded.duration_s,
        languages={name: round(share, 3) for name, share in shares.items() if share >= 0.0005},
        language_scores=scores,
        tagged_languages=tagged,
        backend=scored.backend.name,
        part=scored.backend.part,
        recognizer=recognizer if recognizer and recognizer.isprintable() else None,
        wordless=decoded.wordless,
        input_code=scored.input_code,
        head=layout.pack_head(scored.inputs.words),
        posting_keys=posting_keys,
        phones=pack(phones, embeddings) if phones or embeddings else None,
        timeline=layout.pack_timeline(timeline, scored.language) if timeline else None,
        blocks=layout.blocks_of(scored),
        postings=postings,
        language=scored.language,
    )


def _identified(
    model: LanguageIdModel, references: LatestCorpus | None, decoded: DecodedChannel
) -> tuple[dict[str, float], dict[str, float]]:
    """Each language's share of the timeline, and its log-likelihood ratio over the whole."""
    phones = dict(decoded.phones)
    if UNNAMED in phones and len(model.recognizers.phones) == 1:
        phones[next(iter(model.recognizers.phones))] = phones[UNNAMED]
    with suppress(InputError):  # the phones are for the terms part, and need not suit this one
        speech = model.prepare(phones, decoded.embeddings)
        if speech.recognizers:
            corpus = references() if references else Corpus.empty(model)
            is_adapted = corpus.digest or model.taught
            options = LidOptions(expansion="labelled" if is_adapted else "none", timeline=True)
            answer = identify(model, corpus, speech, options)
            scores = dict(zip(answer.languages, answer.llr[0].round(3).tolist(), strict=True))
            return shares_of(answer.spans or []), scores
    return {}, {}


def _stated_shares(origin: Origin) -> dict[str, float]:
    """Each language's share of the speech, by what the transcript or the user says."""
    spans = [
        LanguageSpan(start_s, end_s, max(end_s - start_s, 0.01), language, 1.0)
        for start_s, end_s, language in origin.languages
    ]
    whole = language_code(origin.language) or origin.language
    return shares_of(spans) or ({whole: 1.0} if whole else {})
