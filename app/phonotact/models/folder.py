"""Loading a model folder, and choosing the part that suits some speech.

It has up to one language part, and any number of terms parts, each for its recognizer and language.
It may have a CTC part, which scores hits in audio, and a transcripts part, for all other words.
It has a taught part for each language that its user has taught it.
"""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from phonotact.bundled import STARTER
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import ModelError
from phonotact.formats.packed import unpack
from phonotact.language.corpus import Reference
from phonotact.language.model import Example, LanguageIdModel
from phonotact.lattice import Origin
from phonotact.models import codec
from phonotact.models.language_schema import LANGUAGE_MODEL, REFERENCES
from phonotact.models.terms_schema import CTC_MODEL, TAUGHT_LANGUAGE, TERMS_MODEL, TRANSCRIPT_MODEL
from phonotact.terms.backend import Backend
from phonotact.terms.backends.ctc import CtcAloneBackend, CtcBackend
from phonotact.terms.backends.lattice import LatticeBackend
from phonotact.terms.backends.transcript import TranscriptBackend
from phonotact.terms.model import CtcModel, TermsModel, TranscriptModel
from phonotact.terms.taught.model import TaughtLanguage

T = TypeVar("T")

FORMAT = 2
"""Format 1 has one terms part where this has a list."""

MANIFEST = "manifest.json"
SCHEMAS = {
    "language": LANGUAGE_MODEL,
    "references": REFERENCES,
    "terms": TERMS_MODEL,
    "ctc": CTC_MODEL,
    "transcripts": TRANSCRIPT_MODEL,
    "taught": TAUGHT_LANGUAGE,
}

Manifest = dict[str, Any]


@dataclass(frozen=True)
class ModelPart(Generic[T]):
    """One part of a model folder. Its file is read when `model` is first used."""

    folder: Path
    name: str
    manifest: Manifest

    @property
    def id(self) -> str:
        """A digest of the content."""
        return str(self.manifest["id"])

    @cached_property
    def model(self) -> T:
        return cast(T, _read(self.folder, self.name, self.id))

    def references(self) -> list[Reference]:
        return cast(list[Reference], _read(self.folder, "references", self.id))


@dataclass(frozen=True)
class LanguagePart(ModelPart[LanguageIdModel]):
    taught: tuple[ModelPart[TaughtLanguage], ...] = ()
    """Their references count as part of its `model`."""

    @property
    def borrows_weights(self) -> bool:
        """Whether it takes embeddings but has no `AudioWeights`, and so uses the starter's."""
        takes_embeddings = any("dimensions" in own for own in self.manifest["recognizers"].values())
        return takes_embeddings and not self.manifest.get("audio_weights")

    @property
    def scoring_id(self) -> str:
        """Like `id`, but it also changes with any weights that are borrowed."""
        return self.id[:6] + load_once(None).language.id[:6] if self.borrows_weights else self.id

    @cached_property
    def model(self) -> LanguageIdModel:
        model = cast(LanguageIdModel, _read(self.folder, self.name, self.id))
        if self.borrows_weights:
            model = replace(model, audio_weights=load_once(None).language.model.audio_weights)
        examples = [
            Example(reference.language, reference.speaker, unpack(reference.packed)[1])
            for part in self.taught
            for reference in part.references()
        ]
        usable = tuple(
            e for e in examples if e.embeddings.keys() <= model.recognizers.vectors.keys()
        )
        if usable:  # no other method can add a language
            return replace(model, taught=usable, pipeline="discriminant", expansion="labelled")
        return model


@dataclass(frozen=True)
class Models:
    folder: Path | None
    language: LanguagePart
    all_terms: tuple[ModelPart[TermsModel], ...]
    ctc: ModelPart[CtcModel]
    transcripts: ModelPart[TranscriptModel]
    _backends: dict[tuple[str, str], Backend] = field(default_factory=dict, compare=False)

    def __reduce__(self) -> tuple[object, tuple[Path | None]]:
        """Sent to a worker process, it becomes that process's own."""
        return load_once, (self.folder,)

    @property
    def taught(self) -> tuple[ModelPart[TaughtLanguage], ...]:
        return self.language.taught

    def with_taught(self, taught: Sequence[ModelPart[TaughtLanguage]]) -> "Models":
        """With these taught parts in place of its own. It cannot be sent to a worker process."""
        return replace(self, language=replace(self.language, taught=tuple(taught)), _backends={})

    @cached_property
    def starters_language(self) -> LanguagePart:
        """With this folder's taught languages."""
        starter = load_once(None).language
        return replace(starter, taught=self.taught) if self.taught else starter

    @property
    def users_recognizers(self) -> set[str]:
        """Those that the folder's own terms parts were trained for."""
        parts = (part for part in self.all_terms if part.folder != STARTER)
        return {name.casefold() for part in parts for name in part.manifest["recognizers"]}

    def is_trained_for(self, words: Origin) -> bool:
        return self.terms_for(words).model.is_for(words.recognizer, words.language)

    def backend_for(self, decoded: DecodedChannel) -> Backend:
        if decoded.posteriors:
            name = (CtcBackend if decoded.posteriors.has_decoder else CtcAloneBackend).name
            return self.backend(name, self.ctc.id)
        origin = decoded.lattices[0].origin
        name = (LatticeBackend if self.is_trained_for(origin) else TranscriptBackend).name
        return self.backend(name, self.terms_for(origin).id)

    def backend(self, name: str = TranscriptBackend.name, part: str = "") -> Backend:
        """That of a stored channel. If the `part` that scored it is gone, the default stands in."""
        terms = next((each for each in self.all_terms if each.id == part), self.terms)
        if (key := (name, terms.id)) not in self._backends:
            self._backends[key] = self._new_backend(name, terms)
        return self._backends[key]

    def _new_backend(self, name: str, terms: ModelPart[TermsModel]) -> Backend:
        for ctc in (CtcBackend, CtcAloneBackend):
            if name == ctc.name:
                starter = terms if terms.folder == STARTER else load_once(None).terms
                taught = [part.model for part in self.taught]
                return ctc(
                    self.ctc.id, starter.model, self.transcripts.model, self.ctc.model, taught
                )
        kind = LatticeBackend if name == LatticeBackend.name else TranscriptBackend
        return kind(terms.id, terms.model, self.transcripts.model)

    def model_id(self, backend: str, part: str) -> str:
        """What a recording keeps of all that scored it. Any change to that changes this."""
        if backend == TranscriptBackend.name:
            # Any new terms part may suit words that fell back on the default one.
            part = self.transcripts.id[:6] + (self.terms_id if part == self.terms.id else part)
        return f"{part}-{self.language.scoring_id}"

    @cached_property
    def model_ids(self) -> set[str]:
        """A recording with any other needs rescoring."""
        names = LatticeBackend.name, TranscriptBackend.name
        by_terms = {self.model_id(name, part.id) for name in names for part in self.all_terms}
        return {self.model_id(CtcBackend.name, self.ctc.id), *by_terms}

    @property
    def terms(self) -> ModelPart[TermsModel]:
        """The part for output that none was trained on."""
        return self.all_terms[0]

    @property
    def terms_id(self) -> str:
        """A digest of all the terms parts."""
        ids = "".join(part.id for part in self.all_terms)
        return ids if len(self.all_terms) == 1 else hashlib.sha256(ids.encode()).hexdigest()[:12]

    def terms_for(self, origin: Origin) -> ModelPart[TermsModel]:
        """The part trained on these words' recognizer and language, or else for their language."""

        def fit(part: ModelPart[TermsModel]) -> tuple[bool, bool]:
            model = part.model
            return model.is_for(origin.recognizer, origin.language), model.is_in(origin.language)

        return max(self.all_terms, key=fit)


def load(folder: Path | None) -> Models:
    """The folder's parts, with the starter's in place of a kind that it lacks."""
    manifest = read_manifest(folder or STARTER)

    def find(name: str) -> tuple[Path, Any]:
        if manifest.get(name):
            return folder or STARTER, manifest[name]
        return STARTER, read_manifest(STARTER).get(name, {})

    def only(name: str) -> ModelPart[Any]:
        place, described = find(name)
        return ModelPart(place, name, described)

    (language_folder, language), (terms_folder, terms) = find("language"), find("terms")
    taught = tuple(
        ModelPart[Any](folder or STARTER, "taught", t) for t in manifest.get("taught", [])
    )
    return Models(
        folder,
        language=LanguagePart(language_folder, "language", language, taught),
        all_terms=tuple(ModelPart(terms_folder, "terms", described) for described in terms),
        ctc=only("ctc"),
        transcripts=only("transcripts"),
    )


@cache
def load_once(folder: Path | None) -> Models:
    """Each process reads a folder once."""
    return load(folder)


def parts_of(manifest: Manifest) -> list[Manifest]:
    return [
        *manifest.get("terms", []),
        *manifest.get("taught", []),
        *(manifest[k] for k in ("language", "ctc", "transcripts") if k in manifest),
    ]


def read_manifest(folder: Path) -> Manifest:
    """Read a folder's manifest, and convert it to `FORMAT`."""
    try:
        manifest: Manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["format"]
        if version == 1 and "terms" in manifest:
            manifest["terms"] = [manifest["terms"]]
        if version <= FORMAT and not all(part["id"].isalnum() for part in parts_of(manifest)):
            raise ValueError("an id is not a digest")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"this is not a model folder: its {MANIFEST} cannot be read ({error})"
        raise ModelError(cause, field=str(folder)) from None
    if version > FORMAT:
        cause = f"the model has format {version}, from a newer release; this one reads {FORMAT}"
        raise ModelError(f"{cause}. Upgrade Phonotact", field=str(folder))
    return manifest


def _read(folder: Path, name: str, id_: str) -> object:
    path = folder / f"{name}-{id_}.npz"
    try:
        return codec.load(path, SCHEMAS[name])
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise ModelError(f"the file is missing or damaged ({error})", field=str(path)) from None
