"""Score a recording and lay it out for storing. This needs no database, so workers can do it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from phonotact import work
from phonotact.archive import ctc_layout, layout, posting_layout
from phonotact.archive.recordings import ChannelEntry, RecordingEntry, StoredChannel
from phonotact.archive.tags import Metadata as Metadata  # noqa: PLC0414
from phonotact.archive.tags import tagged_languages
from phonotact.decoded.channel import UNNAMED, DecodedChannel
from phonotact.decoded.spans import LanguageSpan, shares_of
from phonotact.errors import InputError, quoted
from phonotact.formats.packed import pack, unpack
from phonotact.language.corpus import Corpus
from phonotact.language.identify import LidOptions, identify
from phonotact.language.model import LanguageIdModel
from phonotact.lattice import Origin
from phonotact.models.folder import ALONE, WITH_DECODER, Models
from phonotact.terms.channel import ScoredChannel
from phonotact.terms.ctc.channel import score_channel
from phonotact.text.languages import language_code

OTHER = "other"


def model_id(models: Models, terms_id: str) -> str:
    """What a recording keeps of the models that scored it."""
    return f"{terms_id}-{models.language.id}"


def current_model_ids(models: Models) -> set[str]:
    """A recording with any other needs rescoring."""
    terms_ids = [models.terms_id, *(part.id for part in (*models.all_terms, *models.ctc_terms))]
    return {model_id(models, terms_id) for terms_id in terms_ids}


def make_entry(
    models: Models, name: str, channels: Sequence[DecodedChannel], metadata: Metadata
) -> RecordingEntry:
    if len(names := {channel.origin.recording for channel in channels}) > 1:
        first, second = sorted(map(str, names))[:2]
        raise InputError(
            f"this holds {len(names)} recordings, such as {quoted(first)} and {quoted(second)}. If "
            "they are utterances of one, give `segments`. If not, store each by itself",
            field="words",
        )
    origin = channels[0].lattices[0].origin
    part = models.part_for(channels[0])
    entries = [
        _channel_entry(models.language.model, score_channel(part.model, channel), channel)
        for channel in work.paced(channels)
    ]
    # Output that fell back on the default part needs rescoring when any terms part is added.
    is_fallback = part is models.terms and not part.model.is_for(origin.recognizer, origin.language)
    scored_by = model_id(models, models.terms_id if is_fallback else part.id)
    return RecordingEntry(name, metadata, scored_by, part.id, None, entries)


def rescored_entry(models: Models, name: str, stored: Sequence[StoredChannel]) -> RecordingEntry:
    """From the stored lattices. Those hold no spellings, so the stored transcripts stay."""
    entry = make_entry(models, name, list(map(_decoded, stored)), {})
    for k, (channel, old) in enumerate(zip(entry.channels, stored, strict=True)):
        channel.language_scores.update(
            old.language_scores if old.timeline and not old.phones else {}
        )
        blocks = [
            block._replace(transcript=old.transcripts.get(block.number, block.transcript))
            for block in channel.blocks
        ]
        entry.channels[k] = channel._replace(blocks=blocks, duration_s=old.duration_s)
    return entry


def _decoded(stored: StoredChannel) -> DecodedChannel:
    words = layout.read_lattice(stored.head, stored.lattice)
    phones, embeddings = unpack(stored.phones) if stored.phones else ({}, {})
    timeline = ctc_layout.read_timeline(stored.timeline) if stored.timeline else None
    posteriors = None
    if stored.terms_model.endswith((WITH_DECODER, ALONE)):
        has_decoder = stored.terms_model.endswith(WITH_DECODER)
        posteriors = ctc_layout.whole_posteriors(stored.sounds, has_decoder=has_decoder)
    return DecodedChannel(
        replace(words.origin, channel=stored.name),
        words,
        phones,
        embeddings,
        posteriors=posteriors,
        timeline=None if timeline is None or timeline.is_stated else timeline,
    )


def _channel_entry(
    language_model: LanguageIdModel, scored: ScoredChannel, decoded: DecodedChannel
) -> ChannelEntry:
    phones = {name: replace(lattice, acoustic=None) for name, lattice in decoded.phones.items()}
    shares, scores = _identified(language_model, decoded)
    shares = _gated_shares(scored, shares) or _stated_shares(scored.written.origin)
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
        input_code=scored.input_code,
        head=layout.pack_head(scored.inputs.words),
        posting_keys=posting_keys,
        phones=pack(phones, embeddings) if phones or embeddings else None,
        timeline=ctc_layout.pack_timeline(timeline, scored.language) if timeline else None,
        blocks=layout.blocks_of(scored),
        postings=postings,
        language=scored.language,
    )


def _identified(
    model: LanguageIdModel, decoded: DecodedChannel
) -> tuple[dict[str, float], dict[str, float]]:
    """Each language's share of the timeline, and its log-likelihood ratio over the whole."""
    phones = dict(decoded.phones)
    if UNNAMED in phones and len(model.recognizers.phones) == 1:
        phones[next(iter(model.recognizers.phones))] = phones[UNNAMED]
    with suppress(InputError):  # the phones are for the terms part, and need not suit this one
        speech = model.prepare(phones, decoded.embeddings)
        if speech.recognizers:
            options = LidOptions(expansion="none", timeline=True)
            answer = identify(model, Corpus.empty(model), speech, options)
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


def _gated_shares(scored: ScoredChannel, shares: dict[str, float]) -> dict[str, float]:
    """The gate is the better judge of its own language, so the timeline only divides the rest."""
    middle_s, (_, backend, is_trained_for) = scored.transcript.middle_s, scored.treatment
    if not is_trained_for or scored.model.ctc or not len(middle_s):
        return shares
    target = scored.model.language
    in_target = float((scored.gate.track.over(middle_s, middle_s) >= backend.gate_threshold).mean())
    others = {name: share for name, share in shares.items() if name != target} or {OTHER: 1.0}
    scale = (1 - in_target) / sum(others.values())
    return {target: in_target} | {name: share * scale for name, share in others.items()}
