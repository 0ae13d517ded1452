"""Labelled folders as a model's queries and references."""

from collections.abc import Sequence
from pathlib import Path

from phonotact import limits
from phonotact.errors import InputError, quoted
from phonotact.formats.folders import recognizer_paths
from phonotact.formats.packed import pack
from phonotact.ingest.audio_folders import has_audio
from phonotact.ingest.datasets import DatasetReader, Utterance
from phonotact.ingest.labels import is_by_language
from phonotact.ingest.needs import LONG_WINDOW_S, Needs
from phonotact.language.identify import MIN_SPEECH_S
from phonotact.language.model import LanguageIdModel
from phonotact.references.results import AddedReferences
from phonotact.references.service import NewReference
from phonotact.services.container import Services


def recognizers_for(
    model: LanguageIdModel, folder: Path, asked: Sequence[str] | None, reader: DatasetReader
) -> Sequence[str]:
    """Those asked for; or the model's that have output in the folder; or the one for its audio."""
    known = model.recognizers
    if strangers := [name for name in asked or () if name not in known.names]:
        raise InputError(f"the model has no recognizer {strangers[0]}", field="--recognizers")
    paths = {} if is_by_language(folder) else recognizer_paths(folder)
    written = [name for name in paths if name in known.names]
    from_audio = [out.name for out in Needs.for_language(known, reader.registry.outputs).from_audio]
    return asked or written or (from_audio if has_audio(folder) else []) or known.names


def has_speech(model: LanguageIdModel, utterance: Utterance) -> bool:
    decoded = utterance.decoded
    return model.prepare(decoded.phones, decoded.embeddings).speech_s >= MIN_SPEECH_S


def add_folder(
    services: Services,
    folder: Path,
    recognizers: Sequence[str] | None,
    reader: DatasetReader,
    id_prefix: str,
    *,
    enrol: bool,
    replace: bool,
) -> AddedReferences:
    """All the utterances that hold speech, or none. Each keeps its id, after the prefix."""
    model = services.models.language.model
    names = recognizers_for(model, folder, recognizers, reader)
    every = reader.language_folder(folder, names, window_s=LONG_WINDOW_S)
    spoken = {id_prefix + u.id: u for u in every if has_speech(model, u)}
    if not spoken:
        raise InputError(f"no utterance has {MIN_SPEECH_S} s of speech", field=str(folder))
    for (id_, u), held in zip(spoken.items(), services.reference_cache.get(spoken), strict=True):
        if max(map(len, (id_, u.language, u.speaker))) > limits.NAME_CHARACTERS:
            raise InputError(f"a name has at most {limits.NAME_CHARACTERS} characters", field=id_)
        if replace or not held or held.reference.is_bundled:
            continue
        if held.reference.packed != pack(u.decoded.phones, u.decoded.embeddings):
            cause = "other speech has this id. Give --id-prefix to keep both, or --replace"
            raise InputError(cause, field=id_)
    items = [
        NewReference(id_, u.language, None if u.speaker == u.id else u.speaker, u.decoded)
        for id_, u in spoken.items()
    ]
    try:
        added = services.references.add(items, enrol=enrol)
    except InputError as error:
        cause = error.cause.replace("Send `enrol: true`", "Give --enrol")
        raise InputError(cause, field=str(folder)) from None
    if skipped := [u.id for u in every if id_prefix + u.id not in spoken]:
        added.notes.append(
            f"Left out, with too little speech: {quoted(skipped[0])} and {len(skipped) - 1} more."
            if skipped[1:]
            else f"Left out, with too little speech: {quoted(skipped[0])}."
        )
    return added
