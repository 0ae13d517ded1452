"""Loading a model folder, and choosing the part that suits some speech.

It has up to one language part, and any number of terms parts, each for its recognizer and language.
It may also have a CTC part, which scores hits in audio.
"""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from phonotact.bundled import STARTER
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import ModelError
from phonotact.language.corpus import Reference
from phonotact.language.model import LanguageIdModel
from phonotact.lattice import Origin
from phonotact.models import codec
from phonotact.models.language_schema import LANGUAGE_MODEL, REFERENCES
from phonotact.models.terms_schema import CTC_MODEL, TERMS_MODEL
from phonotact.terms.ctc.model import CtcModel
from phonotact.terms.model import TermsModel

T = TypeVar("T")

FORMAT = 2
"""Format 1 has one terms part where this has a list."""

WITH_DECODER, ALONE = "w", "s"
"""The last letters of the ids of the CTC part's terms parts. No digest has them."""

MANIFEST = "manifest.json"
SCHEMAS = {
    "language": LANGUAGE_MODEL,
    "references": REFERENCES,
    "terms": TERMS_MODEL,
    "ctc": CTC_MODEL,
}

Manifest = dict[str, Any]


@dataclass(frozen=True)
class ModelPart(Generic[T]):
    """The language part or a terms part. Its file is read when `model` is first used."""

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
class _CtcTermsPart(ModelPart[TermsModel]):
    """The CTC part as a terms part, for posteriors with a decoder's words or without."""

    ctc: ModelPart[CtcModel]
    starter: ModelPart[TermsModel]
    has_decoder: bool

    @property
    def id(self) -> str:
        return self.ctc.id[:-1] + (WITH_DECODER if self.has_decoder else ALONE)

    @cached_property
    def model(self) -> TermsModel:
        return self.ctc.model.terms_model(self.starter.model, has_decoder=self.has_decoder)


@dataclass(frozen=True)
class Models:
    folder: Path | None
    language: ModelPart[LanguageIdModel]
    all_terms: tuple[ModelPart[TermsModel], ...]
    ctc: ModelPart[CtcModel]

    def __reduce__(self) -> tuple[object, tuple[Path | None]]:
        """Sent to a worker process, it becomes that process's own."""
        return load_once, (self.folder,)

    @cached_property
    def ctc_terms(self) -> tuple[ModelPart[TermsModel], ...]:
        """The terms parts for posteriors alone, and with a decoder's words."""
        starter = self.terms if self.terms.folder == STARTER else load_once(None).terms
        ctc = self.ctc
        return tuple(
            _CtcTermsPart(ctc.folder, ctc.name, ctc.manifest, ctc, starter, has_decoder)
            for has_decoder in (False, True)
        )

    @property
    def users_recognizers(self) -> set[str]:
        """Those that the folder's own terms parts were trained for."""
        parts = (part for part in self.all_terms if part.folder != STARTER)
        return {name.casefold() for part in parts for name in part.manifest["recognizers"]}

    def is_trained_for(self, words: Origin) -> bool:
        return self.terms_for(words).model.is_for(words.recognizer, words.language)

    def part_for(self, decoded: DecodedChannel) -> ModelPart[TermsModel]:
        if decoded.posteriors:
            return self.ctc_terms[decoded.posteriors.has_decoder]
        return self.terms_for(decoded.lattices[0].origin)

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

    (language_folder, language), (terms_folder, terms) = find("language"), find("terms")
    ctc_folder, ctc = find("ctc")
    return Models(
        folder,
        ModelPart(language_folder, "language", language),
        tuple(ModelPart(terms_folder, "terms", described) for described in terms),
        ModelPart(ctc_folder, "ctc", ctc),
    )


@cache
def load_once(folder: Path | None) -> Models:
    """Each process reads a folder once."""
    return load(folder)


def parts_of(manifest: Manifest) -> list[Manifest]:
    return [
        *manifest.get("terms", []),
        *(manifest[k] for k in ("language", "ctc") if k in manifest),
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
